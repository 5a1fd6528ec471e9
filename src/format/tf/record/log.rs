//! TF Serving's `PredictionLog`: a request of one of its six calls, and perhaps the response.

use super::kind::{self, RecordTensor, Walk};
use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::base::limits::Limits;
use crate::format::tf::map::Map;
use crate::format::tf::schema::{input, predict, prediction_log as log};
use crate::format::tf::serving::lookup::read_entry;
use crate::proto::{Fields, Parts, Value};

/// Whether it reads as a log, and has a tensor.
///
/// A log of Classify has the very form of a SequenceExample. But where that has the name of a list,
/// it has a message, which starts with a control character.
pub(super) fn is_log(message: Fields<'_>, limits: &Limits) -> bool {
    let is_list = || {
        let list =
            { message }.next_message(log::CLASSIFY).ok()??.next_message(log::REQUEST).ok()??;
        list.last_bytes(predict::REQUEST_SPEC).ok()??.first().filter(|&&byte| byte >= b' ')
    };
    let mut has_tensor = false;
    let visit = &mut |_: &[&[u8]], tensor| {
        has_tensor |= match tensor {
            RecordTensor::Message(tensor) => kind::is_tensor(&tensor, limits),
            RecordTensor::List(_) | RecordTensor::Float(_) => true,
        };
        Ok(())
    };
    is_list().is_none() && walk(message, b"", Walk { limits, visit }).is_ok() && has_tensor
}

pub(super) fn walk<'a>(mut log: Fields<'a>, record: &[u8], walk: Walk<'_, 'a>) -> Result<()> {
    let limits = walk.limits;
    let (mut call, mut parts) = (0, Parts::default());
    while let Some(field) = log.next()? {
        if let (number @ log::CLASSIFY..=log::PREDICT_STREAMED, Value::Bytes(part)) = field {
            if number != call {
                (call, parts) = (number, Parts::default());
            }
            parts.push(log.nested(part)?, limits)?;
        }
    }
    if call < log::SESSION_RUN {
        return examples(&parts, record, walk);
    }
    // SessionRun's named tensors have the form of a map, and the same field numbers as Predict's.
    let sides = [
        (log::REQUEST, predict::INPUTS, &b"/"[..]),
        (log::RESPONSE, predict::OUTPUTS, b"/outputs/"),
    ];
    let (mut map, mut budget) = (Map::default(), Budget::new(limits));
    for (side, tensors, infix) in sides {
        parts.for_each(side, |message| {
            Parts::from(message).for_each(tensors, |entry| map.insert(entry, &mut budget))?;
            map.drain().try_for_each(|(_, entry)| {
                let (name, tensor) = read_entry(entry, limits)?;
                (walk.visit)(&[record, infix, name], RecordTensor::Message(tensor))
            })
        })?;
    }
    Ok(())
}

/// Classify, Regress and MultiInference all take a list of Examples, perhaps with a context.
fn examples<'a>(call: &Parts<'a>, record: &[u8], mut walk: Walk<'_, 'a>) -> Result<()> {
    let (mut count, limits) = (0_u64, walk.limits);
    let mut list = |list: Fields<'a>| {
        Parts::from(list).for_each(input::EXAMPLES, |example| {
            let prefix = [record, b"/", count.to_string().as_bytes()].concat();
            count += 1;
            walk.example(&example.into(), &prefix)
        })?;
        let context = Parts::of_field(list, input::CONTEXT, limits)?;
        walk.example(&context, &[record, b"/context"].concat())
    };
    call.for_each(log::REQUEST, |request| {
        let input = Parts::of_field(request, input::IN_REQUEST, limits)?;
        input::LISTS.into_iter().try_for_each(|number| input.for_each(number, &mut list))
    })
}
