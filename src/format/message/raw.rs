use alloc::borrow::Cow;
use core::fmt;

use super::{BadText, Body, Decoder, Message, Visitor};
use crate::base::error::Result;

/// Well-formed fields that have no schema here: a message's unknown fields, or any whole message.
///
/// They print by number. A length-delimited one prints as a message if it parses as one, unless
/// it is plain text of under 128 bytes.
///
/// ```
/// use tensorwire::{Message, RawFields};
///
/// let fields = RawFields::decode(b"\x08\x07\x12\x04\x0a\x02hi")?;
/// assert_eq!(fields.to_text(), "1: 7\n2 {\n  1: \"hi\"\n}\n");
/// # Ok::<(), tensorwire::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct RawFields<'a>(pub(super) Cow<'a, [u8]>);

impl RawFields<'_> {
    /// The fields, exactly as they were encoded.
    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// Whether there are no fields.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same fields, borrowing nothing.
    pub fn into_owned(self) -> RawFields<'static> {
        RawFields(Cow::Owned(self.0.into_owned()))
    }
}

impl<'a> Message<'a> for RawFields<'a> {
    /// Protobuf's own message without fields, to which every field is unknown.
    const NAME: &'static str = "google.protobuf.Empty";
}

impl<'a> Body<'a> for RawFields<'a> {
    type Static = RawFields<'static>;
    const BAD_TEXT: BadText = BadText::Keep;

    fn read_fields(&mut self, decoder: &mut Decoder<'a>) -> Result<()> {
        decoder.read_fields(self, |_, _, _| Ok(false))
    }

    fn merge_fields(&mut self, other: Self) {
        if self.is_empty() {
            *self = other;
        } else if !other.is_empty() {
            self.0.to_mut().extend_from_slice(&other.0);
        }
    }

    fn visit_fields(&self, visitor: &mut impl Visitor) {
        visitor.raw(&self.0);
    }

    fn detach_fields(self) -> Self::Static {
        self.into_owned()
    }
}

impl fmt::Display for RawFields<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::print(self, f)
    }
}
