//! The flags that choose the tensors that a command works on.

use tensorwire::jobs::Filter;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct FilterFlags {
    /// Take only tensors whose whole name matches; * is any text and ? any character
    #[arg(long, short, value_name = "PATTERN")]
    include: Vec<String>,
    /// Leave out tensors whose whole name matches
    #[arg(long, short = 'x', value_name = "PATTERN")]
    exclude: Vec<String>,
    /// Take only tensors in a matching subgraph, function or meta graph; '' is the top level
    #[arg(long, value_name = "PATTERN")]
    scope: Option<String>,
    /// Leave out optimizer state
    #[arg(long)]
    drop_optimizer: bool,
    /// Take the weights as they were trained: with their names and layouts, and dequantized
    #[arg(long)]
    weights: bool,
}

impl FilterFlags {
    pub fn filter(&self) -> Filter {
        let filter = Filter::new().drop_optimizer(self.drop_optimizer).weights(self.weights);
        let filter = self.include.iter().map(String::as_str).fold(filter, Filter::include);
        let filter = self.exclude.iter().map(String::as_str).fold(filter, Filter::exclude);
        self.scope.iter().map(String::as_str).fold(filter, Filter::scope)
    }
}
