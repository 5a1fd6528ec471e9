//! Chooses the tensors that a command works on.

use tensorwire::{Entry, Model};
use wildmatch::WildMatch;

use crate::entry;
use crate::error::{Result, bail};
use crate::text::Plural;

#[derive(clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filter {
    /// Take only tensors whose whole name matches; * is any text and ? any character
    #[arg(long, short, value_name = "PATTERN", value_parser = pattern)]
    include: Vec<WildMatch>,
    /// Leave out tensors whose whole name matches
    #[arg(long, short = 'x', value_name = "PATTERN", value_parser = pattern)]
    exclude: Vec<WildMatch>,
    /// Take only tensors in a matching subgraph, function or meta graph; '' is the top level
    #[arg(long, value_name = "PATTERN", value_parser = pattern)]
    scope: Option<WildMatch>,
    /// Leave out optimizer state
    #[arg(long)]
    drop_optimizer: bool,
}

fn pattern(text: &str) -> Result<WildMatch, std::convert::Infallible> {
    Ok(WildMatch::new(text))
}

impl Filter {
    /// The entries that pass. It is an error if the model has some and none does, since a
    /// mistyped pattern must not look like a clean result.
    pub fn select<'m>(&self, model: &'m Model) -> Result<impl Iterator<Item = Entry<'m>> + Clone> {
        let entries = self.apply(model);
        if !model.is_empty() && entries.clone().next().is_none() {
            let all = Plural(model.len() as u64, "tensor");
            bail!("the filters leave none of {all}; a pattern must match a whole name: '*bias*'");
        }
        Ok(entries)
    }

    pub fn apply<'m>(&self, model: &'m Model) -> impl Iterator<Item = Entry<'m>> + Clone {
        model.entries().filter(|&entry| self.passes(entry))
    }

    fn passes(&self, entry: Entry<'_>) -> bool {
        let matches = |pattern: &WildMatch| {
            pattern.matches(entry.name())
                || entry.human_name().is_some_and(|name| pattern.matches(name))
        };
        (self.include.is_empty() || self.include.iter().any(matches))
            && !self.exclude.iter().any(matches)
            && self.scope.as_ref().is_none_or(|scope| scope.matches(entry::scope(entry)))
            && !(self.drop_optimizer && entry::is_optimizer_state(entry.name()))
    }
}
