//! One flag for each of the library's limits.

use tensorwire::{Limit, Limits};

#[derive(clap::Args)]
#[command(next_help_heading = "Limits")]
pub struct LimitFlags {
    /// Levels of nested messages [default: 100]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_depth: Option<u64>,
    /// Dimensions of one tensor [default: 254]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_rank: Option<u64>,
    /// Memory for a model's index, or for one decoded message [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_memory: Option<u64>,
    /// Memory beyond the stored bytes, to decompress or expand [default: 256MiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_expansion: Option<u64>,
    /// Bytes to process beyond the size of a model's files [default: 8GiB]
    #[arg(long, value_name = "SIZE", value_parser = size, hide_short_help = true)]
    max_work: Option<u64>,
    /// Shards and external files of one model [default: 50000]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_files: Option<u64>,
    /// Slices of one partitioned variable [default: 65536]
    #[arg(long, value_name = "N", hide_short_help = true)]
    max_slices: Option<u64>,
}

impl LimitFlags {
    pub fn limits(&self) -> Limits {
        let flags = [
            (Limit::Depth, self.max_depth),
            (Limit::Rank, self.max_rank),
            (Limit::Memory, self.max_memory),
            (Limit::Expansion, self.max_expansion),
            (Limit::Work, self.max_work),
            (Limit::Files, self.max_files),
            (Limit::Slices, self.max_slices),
        ];
        flags.into_iter().fold(Limits::new(), |limits, (limit, value)| {
            value.map_or(limits, |value| limits.with(limit, value))
        })
    }
}

pub fn size(text: &str) -> Result<u64, &'static str> {
    parse_size::parse_size(text).map_err(|_| "expected a size such as 4096, 500MB or 4GiB")
}
