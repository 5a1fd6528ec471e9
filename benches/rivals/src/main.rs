//! Races tensorwire beside its rivals, interleaved, on seeded workloads. See README.md.

mod contestants;
mod harness;
mod report;
mod workload;

use std::{fs::File, io, path::PathBuf};

use clap::Parser;

/// Races tensorwire beside its rivals. TENSORWIRE_BACKEND picks its back end.
#[derive(Parser)]
struct Args {
    /// Timed rounds; small workloads get five times as many
    #[arg(long, default_value_t = 7)]
    rounds: usize,
    /// Seeds the inputs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Multiplies the size of every input
    #[arg(long, default_value_t = 1)]
    scale: u16,
    /// Appends every score to this file, as JSON lines
    #[arg(long)]
    json: Option<PathBuf>,
    /// Races only the workloads whose names contain one of these
    filters: Vec<String>,
}

fn main() -> io::Result<()> {
    let args = Args::parse();
    let open = |path| File::options().create(true).append(true).open(path);
    let mut json = args.json.map(open).transpose()?;
    let mut summary = Vec::new();
    for name in workload::NAMES {
        if !args.filters.is_empty() && !args.filters.iter().any(|filter| name.contains(filter)) {
            continue;
        }
        let folder = tempfile::tempdir()?;
        let work = workload::generate(name, args.seed, args.scale.into(), folder.path());
        let mut heat = harness::Heat::default();
        contestants::ALL.iter().for_each(|enter| enter(&work, &mut heat));
        let mut scores = heat.race(&work, args.rounds);
        scores.sort_by(|a, b| a.mode.cmp(&b.mode).then(a.best_ns.total_cmp(&b.best_ns)));

        report::print_scores(name, &work, &scores);
        summary.extend(report::summarize(name, &scores));
        if let Some(file) = &mut json {
            report::write_json(file, name, &scores)?;
        }
    }
    report::print_summary(&summary);
    Ok(())
}
