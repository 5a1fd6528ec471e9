//! Renames tensors by pattern.

use std::borrow::Cow;
use std::collections::HashMap;
use std::str::FromStr;

use crate::base::error::error;
use crate::base::text::Name;
use crate::{Error, Result};

/// A rule that parses from `FROM=TO`, such as `encoder/*=bert/*`.
///
/// `FROM` matches a whole name. Each `*` in it is any text, as little as can be, which takes the
/// place of the next `*` in `TO`.
#[derive(Clone, Debug)]
pub struct Rename {
    from: String,
    to: String,
}

impl FromStr for Rename {
    type Err = Error;

    fn from_str(rule: &str) -> Result<Self> {
        let (from, to) = rule.split_once('=').ok_or_else(|| fault(rule, "it must be FROM=TO"))?;
        if to.matches('*').count() > from.matches('*').count() {
            return Err(fault(rule, "TO has more * than FROM"));
        }
        Ok(Self { from: from.into(), to: to.into() })
    }
}

impl Rename {
    /// Renames each of `names` that matches. A mistyped rule must not look like a clean result, so
    /// it has to match one, and must keep different names apart.
    pub(super) fn apply(&self, names: &mut [Cow<'_, str>]) -> Result<()> {
        let rule = format!("{}={}", self.from, self.to);
        let renamed: Vec<_> = names.iter().map(|name| self.new_name(name)).collect();
        if renamed.iter().all(Option::is_none) {
            return Err(fault(&rule, "it matches no tensor's whole name"));
        }
        let mut origins = HashMap::new();
        for (old, new) in names.iter().zip(&renamed) {
            let new = new.as_deref().unwrap_or(old);
            if let Some(other) = origins.insert(new, old).filter(|&other| other != old) {
                let (other, old, new) = (Name(other), Name(old), Name(new));
                return Err(fault(&rule, format!("{other} and {old} would both be {new}")));
            }
        }
        for (name, new) in names.iter_mut().zip(renamed) {
            new.into_iter().for_each(|new| *name = new.into());
        }
        Ok(())
    }

    fn new_name(&self, name: &str) -> Option<String> {
        let (mut literals, mut inserts) = (self.from.split('*').peekable(), self.to.split('*'));
        let (mut rest, mut new) =
            (name.strip_prefix(literals.next()?)?, inserts.next()?.to_owned());
        while let Some(literal) = literals.next() {
            let text;
            (text, rest) = match literals.peek() {
                Some(_) => rest.split_once(literal)?,
                None => (rest.strip_suffix(literal)?, ""),
            };
            new.extend(inserts.next().into_iter().flat_map(|insert| [text, insert]));
        }
        rest.is_empty().then_some(new)
    }
}

fn fault(rule: &str, reason: impl std::fmt::Display) -> Error {
    error!(Mismatch, "cannot rename by '{rule}': {reason}")
}

#[test]
fn each_star_takes_the_text_of_its_counterpart() {
    let cases = [
        ("a/*=b.*", "a/é/c", Some("b.é/c")),
        ("*/layer_*/*=*.*.*", "net/layer_12/dense/w", Some("net.12.dense/w")),
        ("*/.ATTRIBUTES/*=*", "w/.ATTRIBUTES/VARIABLE_VALUE", Some("w")),
        ("*=model.*", "", Some("model.")),
        ("a\\?=b=c", "a\\?", Some("b=c")),
        ("**b*b=*|*|*", "abcbb", Some("|a|cb")),
        ("a*a=b", "a", None),
        ("a=b", "ab", None),
        ("a?=b", "ab", None),
        ("kernel=weight", "dense/kernel", None),
    ];
    for (rule, old, new) in cases {
        assert_eq!(rule.parse::<Rename>().unwrap().new_name(old).as_deref(), new, "{rule}");
    }
}
