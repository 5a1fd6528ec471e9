//! Finds where two graphs begin to differ.

use std::collections::HashMap;

use super::digest::Digests;
use super::keys::Digest;
use super::outcome::{Aspect, Graphs, first_output};
use crate::Result;
use crate::graph::Node;

/// The first aspect that one list has and the other has not, or with another digest.
pub(super) fn first_aspect(a: &[(Aspect, Digest)], b: &[(Aspect, Digest)]) -> Option<Aspect> {
    let at = a.iter().zip(b).position(|(a, b)| a != b)?;
    let is_in_both = b.iter().any(|(aspect, _)| *aspect == a[at].0);
    Some(if is_in_both { &b[at].0 } else { &a[at].0 }.clone())
}

/// The first node that the other graph lacks. All that it is made from is in both, so it is a cause
/// and not a consequence.
pub(super) fn first_node(mut digests: [Digests<'_>; 2]) -> Result<Graphs> {
    let [a, b] = [0, 1].map(|side| {
        let mut others = HashMap::<_, i64>::new();
        digests[1 - side].nodes.iter().for_each(|&(_, it)| *others.entry(it).or_default() += 1);
        let is_unmatched = |&&(_, digest): &&(_, Digest)| {
            let left = others.entry(digest).or_default();
            *left -= 1;
            *left < 0
        };
        Vec::from_iter(digests[side].nodes.iter().filter(is_unmatched).map(|&(node, _)| node))
    });
    let alone = |a, b| Graphs::differ(Aspect::Node, [a, b]);
    let (Some(&first_a), Some(&first_b)) = (a.first(), b.first()) else {
        return Ok(alone(a.first().copied(), b.first().copied()));
    };

    // A node that was put in shows as a new input of the next one, which has kept its name.
    let has_namesake = |node: Node<'_>, others: &[Node<'_>]| {
        others.iter().any(|&other| first_output(other) == first_output(node))
    };
    let (a, b) = match (has_namesake(first_a, &b), has_namesake(first_b, &a)) {
        (true, false) => return Ok(alone(None, Some(first_b))),
        (false, true) => return Ok(alone(Some(first_a), None)),
        (false, false) => (first_a, first_b),
        (true, true) => {
            let namesake = b.iter().find(|&&other| first_output(other) == first_output(first_a));
            (first_a, namesake.copied().unwrap_or(first_b))
        }
    };
    Ok(match first_aspect(&digests[0].aspects(a)?, &digests[1].aspects(b)?) {
        Some(aspect) => Graphs::differ(aspect, [Some(a), Some(b)]),
        None => alone(Some(a), None),
    })
}
