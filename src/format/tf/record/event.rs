//! TensorBoard's events. Images, audio and histograms in their older forms are no tensors.

use super::kind::{RecordTensor, Walk};
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::tf::schema::{event, summary_value};
use crate::proto::{FIXED64, Fields, Parts, Value, short_tag};

/// Every writer starts with the time.
pub(super) fn is_event(message: Fields<'_>) -> bool {
    message.rest().starts_with(&[short_tag(event::WALL_TIME, FIXED64)])
        && message.last_bytes(event::SUMMARY).is_ok()
}

/// Calls `visit` with each value of the event's summary that is no tensor.
pub(super) fn for_each_other(
    event: Fields<'_>,
    limits: &Limits,
    visit: &mut dyn FnMut(&[u8]),
) -> Result<()> {
    Parts::of_field(event, event::SUMMARY, limits)?.for_each(summary_value::IN_SUMMARY, |value| {
        tagged(value, limits).map(|(_, tensor)| {
            if tensor.is_none() {
                visit(value.rest())
            }
        })
    })
}

pub(super) fn walk<'a>(
    mut message: Fields<'a>,
    Walk { limits, visit }: Walk<'_, 'a>,
) -> Result<()> {
    let (mut step, mut summary) = (0, Parts::default());
    while let Some(field) = message.next()? {
        match field {
            (event::STEP, Value::Varint(number)) => step = number as i64,
            (event::SUMMARY, Value::Bytes(part)) => summary.push(message.nested(part)?, limits)?,
            (number, Value::Bytes(_)) if event::WHAT.contains(&number) => {
                summary = Parts::default()
            }
            _ => {}
        }
    }
    let step = step.to_string();
    summary.for_each(summary_value::IN_SUMMARY, |value| match tagged(value, limits)? {
        (tag, Some(tensor)) => visit(&[tag, b"/", step.as_bytes()], tensor),
        (_, None) => Ok(()),
    })
}

/// Of the forms that a value can have, the last one counts.
fn tagged<'a>(
    mut value: Fields<'a>,
    limits: &Limits,
) -> Result<(&'a [u8], Option<RecordTensor<'a>>)> {
    let (mut tag, mut tensor) = (&[][..], None);
    while let Some(field) = value.next()? {
        match (field, &mut tensor) {
            ((summary_value::TAG, Value::Bytes(text)), _) => tag = text,
            ((summary_value::SIMPLE_VALUE, Value::Fixed32(bytes)), _) => {
                tensor = Some(RecordTensor::Float(bytes))
            }
            ((summary_value::TENSOR, Value::Bytes(part)), Some(RecordTensor::Message(message))) => {
                message.push(value.nested(part)?, limits)?;
            }
            ((summary_value::TENSOR, Value::Bytes(part)), _) => {
                tensor = Some(RecordTensor::Message(value.nested(part)?.into()))
            }
            ((number, Value::Bytes(_)), _) if summary_value::OLDER_FORMS.contains(&number) => {
                tensor = None
            }
            _ => {}
        }
    }
    Ok((tag, tensor))
}
