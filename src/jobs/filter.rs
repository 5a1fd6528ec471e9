use wildmatch::WildMatch;

use crate::base::error::error;
use crate::base::text::Plural;
use crate::{Error, Model, Result, Selection};

/// Chooses the tensors to work on. In a pattern, `*` is any text and `?` any character.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    include: Vec<WildMatch>,
    exclude: Vec<WildMatch>,
    scope: Option<WildMatch>,
    drop_optimizer: bool,
    weights: bool,
}

impl Filter {
    /// A filter that passes every tensor.
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes only tensors whose whole name or human name matches this or another such pattern.
    pub fn include(mut self, pattern: &str) -> Self {
        self.include.push(WildMatch::new(pattern));
        self
    }

    /// Leaves out tensors whose whole name or human name matches.
    pub fn exclude(mut self, pattern: &str) -> Self {
        self.exclude.push(WildMatch::new(pattern));
        self
    }

    /// Takes only tensors in a matching scope. The empty pattern is the top level.
    pub fn scope(self, pattern: &str) -> Self {
        Self { scope: Some(WildMatch::new(pattern)), ..self }
    }

    /// Whether to leave out optimizer state.
    pub fn drop_optimizer(self, drop: bool) -> Self {
        Self { drop_optimizer: drop, ..self }
    }

    /// Whether to choose among a model's [weights](Model::weights), in place of its entries.
    pub fn weights(self, weights: bool) -> Self {
        Self { weights, ..self }
    }

    /// The tensors that pass.
    ///
    /// # Errors
    ///
    /// If the model has some and none passes: a mistyped pattern must not look like a clean result.
    /// For weights, also as [`Model::weights`].
    pub fn select<'m>(
        &self,
        model: &'m Model,
    ) -> Result<impl Iterator<Item = Selection<'m>> + Clone + use<'m>> {
        let items = self.apply(model)?;
        if !model.is_empty() && items.clone().next().is_none() {
            let all = Plural(model.len() as u64, "tensor");
            return Err(match self.candidates(model)?.count() as u64 {
                0 => error!(Mismatch, "the model has no weights among its {all}"),
                tensors => nothing_selected(tensors),
            });
        }
        Ok(items)
    }

    /// The tensors that pass, which may be none.
    pub(super) fn apply<'m>(
        &self,
        model: &'m Model,
    ) -> Result<impl Iterator<Item = Selection<'m>> + Clone + use<'m>> {
        let filter = self.clone();
        Ok(self.candidates(model)?.filter(move |item| filter.passes(item)))
    }

    fn candidates<'m>(
        &self,
        model: &'m Model,
    ) -> Result<impl Iterator<Item = Selection<'m>> + Clone + use<'m>> {
        let weights = self.weights.then(|| model.weights()).transpose()?;
        let entries = model.entries().take(if self.weights { 0 } else { usize::MAX });
        Ok(entries.map(Selection::from).chain(weights.into_iter().flatten().map(Selection::from)))
    }

    /// Whether a pattern to [`exclude`](Self::exclude) matches `name`.
    pub(super) fn excludes(&self, name: &str) -> bool {
        self.exclude.iter().any(|pattern| pattern.matches(name))
    }

    /// Whether it is as [`new`](Self::new) made it, and so takes a whole model.
    pub(crate) fn takes_all(&self) -> bool {
        let Self { include, exclude, scope, drop_optimizer, weights } = self;
        include.is_empty() && exclude.is_empty() && scope.is_none() && !drop_optimizer && !weights
    }

    /// Whether a tensor at the top level passes, which has no other name.
    pub(crate) fn passes_name(&self, name: &str) -> bool {
        (self.include.is_empty() || self.include.iter().any(|pattern| pattern.matches(name)))
            && !self.excludes(name)
            && self.scope.as_ref().is_none_or(|scope| scope.matches(""))
    }

    fn passes(&self, item: &Selection<'_>) -> bool {
        let matches = |pattern: &WildMatch| {
            pattern.matches(item.name())
                || item.human_name().is_some_and(|name| pattern.matches(name))
        };
        let is_in_scope = |scope: &WildMatch| scope.matches(Selection::from(item.entry()).scope());
        (self.include.is_empty() || self.include.iter().any(matches))
            && !self.exclude.iter().any(matches)
            && self.scope.as_ref().is_none_or(is_in_scope)
            && !(self.drop_optimizer && item.entry().is_optimizer_state())
    }
}

pub(super) fn nothing_selected(tensors: u64) -> Error {
    let all = Plural(tensors, "tensor");
    error!(
        Mismatch,
        "the filters leave none of {all}; a pattern must match a whole name, as '*bias*' does"
    )
}
