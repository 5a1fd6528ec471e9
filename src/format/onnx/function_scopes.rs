//! Gives each function of a model a scope that no other has.

use std::collections::HashMap;

use super::schema::{function, model};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::proto::Fields;

/// For each name and overload, the domain of its first function, and whether there is another.
pub(super) struct FunctionScopes<'a>(HashMap<[&'a [u8]; 2], (&'a [u8], bool)>);

impl<'a> FunctionScopes<'a> {
    pub(super) fn of(mut model: Fields<'a>, budget: &mut Budget) -> Result<Self> {
        let mut scopes = HashMap::new();
        while let Some(function) = model.next_message(model::FUNCTIONS)? {
            let [domain, name, overload] = identity(function)?;
            // A table may be half empty.
            budget.spend(2 * size_of::<[&[u8]; 4]>())?;
            let (first, is_shared) = scopes.entry([name, overload]).or_insert((domain, false));
            *is_shared |= *first != domain;
        }
        Ok(Self(scopes))
    }

    /// The pieces of `name`, `name:overload` or, only where it takes that, `domain.name:overload`.
    pub(super) fn scope(&self, function: Fields<'a>) -> Result<[&'a [u8]; 5]> {
        let [domain, name, overload] = identity(function)?;
        let is_shared = self.0.get(&[name, overload]).is_some_and(|&(_, is_shared)| is_shared);
        let domain = if is_shared { domain } else { b"" };
        let unless_empty = |text: &[u8], mark: &'a [u8]| if text.is_empty() { &[] } else { mark };
        Ok([domain, unless_empty(domain, b"."), name, unless_empty(overload, b":"), overload])
    }
}

fn identity(function: Fields<'_>) -> Result<[&[u8]; 3]> {
    let text = |number| {
        let text = function.last_bytes(number).map_err(|e| e.in_field("FunctionProto"))?;
        Ok(text.unwrap_or_default())
    };
    Ok([text(function::DOMAIN)?, text(function::NAME)?, text(function::OVERLOAD)?])
}
