//! The tables, and the JSON lines from which `chart.py` draws.

use std::io::{self, Write};

use crate::harness::Score;
use crate::workload::Workload;

impl Score {
    /// A limit shows what the machine can do at all, and is no rival.
    fn role(&self) -> &'static str {
        match self.name {
            "tensorwire" => "ours",
            name if name.ends_with("(limit)") => "limit",
            _ => "rival",
        }
    }

    fn mode_name(&self) -> String {
        format!("{:?}", self.mode).to_lowercase()
    }
}

pub fn print_scores(name: &str, work: &Workload, scores: &[Score]) {
    let (bytes, elements) = work.size();
    println!("{name}: {bytes} bytes, {elements} elements");
    for score in scores {
        let (mode, name, time) = (score.mode_name(), score.name, duration(score.best_ns));
        let (speed, mib) = (bytes as f64 / score.best_ns, score.peak_kib as f64 / 1024.0);
        println!("  {mode:8}{name:28}{time:>11}{speed:14.2} GB/s{mib:9.1} MiB");
    }
    println!();
}

/// A row of the summary for each mode that tensorwire entered. `scores` is sorted by mode and time.
pub fn summarize(name: &str, scores: &[Score]) -> impl Iterator<Item = String> {
    scores.chunk_by(|a, b| a.mode == b.mode).filter_map(move |scores| {
        let ours = scores.iter().find(|score| score.role() == "ours")?;
        let rival = scores.iter().find(|score| score.role() == "rival");
        let prost = scores.iter().find(|score| score.name.starts_with("prost"));
        let limit = scores.iter().find(|score| score.role() == "limit");
        let [over_rival, over_prost, over_limit] = [rival, prost, limit].map(|other| {
            other.map_or("-".into(), |other| format!("{:.2}x", other.best_ns / ours.best_ns))
        });
        let rival = rival.map_or("", |rival| rival.name);
        let (mode, time) = (ours.mode_name(), duration(ours.best_ns));
        Some(row([name, &mode, &time, &over_rival, &over_prost, &over_limit, rival]))
    })
}

pub fn print_summary(rows: &[String]) {
    println!("tensorwire's speed ({} back end), as a multiple of others'", tensorwire::backend());
    println!("{}", row(["workload", "mode", "time", "fastest", "prost", "limit", "fastest rival"]));
    rows.iter().for_each(|row| println!("{row}"));
}

fn row([name, mode, time, rival, prost, limit, rival_name]: [&str; 7]) -> String {
    format!("{name:20}{mode:8}{time:>11}{rival:>10}{prost:>10}{limit:>10}  {rival_name}")
}

pub fn write_json(out: &mut impl Write, name: &str, scores: &[Score]) -> io::Result<()> {
    scores.iter().try_for_each(|score| {
        let line = serde_json::json!({
            "backend": tensorwire::backend(),
            "workload": name,
            "mode": score.mode_name(),
            "contestant": score.name,
            "role": score.role(),
            "best_ns": score.best_ns,
            "peak_rss_growth_kib": score.peak_kib,
        });
        writeln!(out, "{line}")
    })
}

fn duration(ns: f64) -> String {
    match ns {
        ..1e3 => format!("{ns:.1} ns"),
        ..1e6 => format!("{:.1} us", ns / 1e3),
        _ => format!("{:.2} ms", ns / 1e6),
    }
}
