//! What the tensors of an attribute are called, which depends on the node that has it.

use super::constant::BareValues;
use super::schema::ML_DOMAIN;
use crate::base::error::Result;
use crate::proto::Fields;

/// The node or function that an attribute belongs to.
#[derive(Clone, Copy, Default)]
pub(super) struct Owner<'a> {
    /// Of a node, its first output.
    name: &'a [u8],
    is_constant: bool,
    /// Whether it is a node of ONNX-ML, whose weights are lists in its attributes.
    is_classical: bool,
}

impl<'a> Owner<'a> {
    pub(super) fn node(name: &'a [u8], domain: &[u8], op: &[u8]) -> Self {
        let is_constant = matches!((domain, op), (b"" | b"ai.onnx", b"Constant"));
        Self { name, is_constant, is_classical: domain == ML_DOMAIN }
    }

    pub(super) fn function(name: &'a [u8]) -> Self {
        Self { name, ..Self::default() }
    }

    /// What its attribute called `name` holds, if that is a tensor's values without a message.
    pub(super) fn bare_values(
        self,
        name: &[u8],
        attribute: Fields<'_>,
    ) -> Result<Option<BareValues>> {
        match self.is_classical {
            true => BareValues::of_list(attribute),
            false => Ok(BareValues::of_constant(name).filter(|_| self.is_constant)),
        }
    }

    /// Whether its attribute called `name` is the node's own output.
    pub(super) fn is_value(self, name: &[u8]) -> bool {
        self.is_constant
            && (matches!(name, b"value" | b"sparse_value")
                || BareValues::of_constant(name).is_some())
    }

    /// The pieces of the name of what its attribute called `name` holds.
    pub(super) fn name_of(self, name: &'a [u8]) -> [&'a [u8]; 3] {
        if self.is_value(name) { [self.name, b"", b""] } else { [self.name, b".", name] }
    }
}
