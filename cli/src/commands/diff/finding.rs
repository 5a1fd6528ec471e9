//! What `diff` says about one tensor or pair, in JSON and in words.

use console::{Color, style};
use serde::Serialize;
use tensorwire::DType;
use tensorwire_tools::{Identity, Item};

use super::compare::Distance;
use crate::ui::text::{self, Count};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Same,
    Changed,
    Retyped,
    Reshaped,
    Transposed,
    Renamed,
    Removed,
    Added,
    Unreadable,
}

impl Status {
    pub const ALL: [Self; 9] = [
        Self::Same,
        Self::Changed,
        Self::Retyped,
        Self::Reshaped,
        Self::Transposed,
        Self::Renamed,
        Self::Removed,
        Self::Added,
        Self::Unreadable,
    ];

    pub fn name(self) -> &'static str {
        self.look().0
    }

    fn look(self) -> (&'static str, Color) {
        match self {
            Self::Same => ("same", Color::Green),
            Self::Changed => ("changed", Color::Yellow),
            Self::Retyped => ("retyped", Color::Cyan),
            Self::Reshaped => ("reshaped", Color::Cyan),
            Self::Transposed => ("transposed", Color::Cyan),
            Self::Renamed => ("renamed", Color::Cyan),
            Self::Removed => ("removed", Color::Red),
            Self::Added => ("added", Color::Green),
            Self::Unreadable => ("unreadable", Color::Red),
        }
    }
}

pub struct Finding<'m> {
    pub status: Status,
    pub a: Option<Item<'m>>,
    pub b: Option<Item<'m>>,
    pub axes: Option<Vec<usize>>,
    /// `None` if the values were not compared.
    pub distance: Option<Distance>,
    pub error: Option<String>,
}

#[derive(Serialize)]
struct Record<'a> {
    status: &'static str,
    a: Option<Identity<'a>>,
    b: Option<Identity<'a>>,
    paired_by: Option<&'static str>,
    axes: Option<&'a [usize]>,
    differing: Option<u64>,
    max_abs_error: Option<f64>,
    max_rel_error: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
}

impl<'m> Finding<'m> {
    pub fn new(status: Status, a: Option<Item<'m>>, b: Option<Item<'m>>) -> Self {
        Self { status, a, b, axes: None, distance: None, error: None }
    }

    pub fn record(&self) -> impl Serialize {
        let pair = self.a.zip(self.b);
        Record {
            status: self.status.name(),
            a: self.a.map(Item::identity),
            b: self.b.map(Item::identity),
            paired_by: pair.map(|(a, b)| if a.name() == b.name() { "name" } else { "content" }),
            axes: self.axes.as_deref(),
            differing: self.distance.map(|distance| distance.differing),
            max_abs_error: self.distance.map(|distance| distance.max_absolute),
            max_rel_error: self.distance.map(|distance| distance.max_relative),
            error: self.error.as_deref(),
        }
    }

    /// The status, the name, and what there is to say.
    pub fn cells(&self) -> [String; 3] {
        let (name, colour) = self.status.look();
        let entry = self.a.or(self.b).expect("a finding is about a tensor");
        let details = match self.a.zip(self.b) {
            Some((a, b)) if self.error.is_none() => self.changes(a, b).join(", "),
            _ => format!("{} {:?}", entry.dtype(), entry.shape()),
        };
        [style(name).fg(colour).to_string(), entry.identity().to_string(), details]
    }

    fn changes(&self, a: Item<'_>, b: Item<'_>) -> Vec<String> {
        let mut changes = Vec::new();
        if a.name() != b.name() {
            changes.push(format!("-> {}", b.identity()));
        }
        if a.dtype() != b.dtype() {
            changes.push(format!("{} -> {}", a.dtype(), b.dtype()));
        }
        match a.shape() == b.shape() {
            true if a.name() == b.name() => {}
            true => changes.push(format!("{:?}", a.shape())),
            false => changes.push(format!("{:?} -> {:?}", a.shape(), b.shape())),
        }
        changes.extend(self.axes.iter().map(|axes| format!("axes {axes:?}")));
        let Some(distance) = self.distance else { return changes };
        changes.push(match distance.differing {
            0 if distance.max_absolute == 0.0 => "equal values".into(),
            0 => "close values".into(),
            some => format!("{} of {} differ", Count(some), Count(a.elements())),
        });
        let is_number = |dtype: DType| dtype.size().is_some();
        if distance.max_absolute > 0.0 && is_number(a.dtype()) && is_number(b.dtype()) {
            changes.push(format!("max abs error {}", text::rounded(distance.max_absolute)));
            changes.push(format!("max rel error {}", text::rounded(distance.max_relative)));
        }
        changes
    }
}
