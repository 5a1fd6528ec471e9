//! The part of a format's schema that says where its bulk is: in the values of a few *leaf* messages.

/// A message that can lead to a leaf, or is one.
pub(crate) struct Schema {
    pub name: &'static str,
    /// The fields that hold such messages in turn.
    pub messages: &'static [(u32, &'static Schema)],
    /// In a leaf, the fields whose bytes are its elements, back to back.
    pub elements: &'static [u32],
    /// In a leaf, the other fields that hold values.
    pub other_values: &'static [u32],
}

impl Schema {
    pub(crate) const fn leading_to(
        name: &'static str,
        messages: &'static [(u32, &'static Schema)],
    ) -> Self {
        Self { name, messages, elements: &[], other_values: &[] }
    }

    pub(crate) fn is_leaf(&self) -> bool {
        !self.elements.is_empty()
    }

    pub(crate) fn holds_values(&self, number: u32) -> bool {
        self.elements.contains(&number) || self.other_values.contains(&number)
    }

    pub(crate) fn message(&self, number: u32) -> Option<&'static Schema> {
        self.messages.iter().find(|&&(known, _)| known == number).map(|&(_, schema)| schema)
    }
}
