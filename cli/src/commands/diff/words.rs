//! What `diff` found, in words.

use std::io::{self, Write};

use console::{Color, style};
use tensorwire::jobs::diff::{
    Distance, Finding, Graphs, NotCompared, Obstacle, Status, Summary, Verdict,
};
use tensorwire::{Limit, Selection};

use crate::error::{Advised, Raise};
use crate::ui::text::{self, Count, Name};

/// The status, the name, and what there is to say.
pub fn cells(finding: &Finding<'_>) -> [String; 3] {
    let colour = match finding.status {
        Status::Same | Status::Added => Color::Green,
        Status::Changed | Status::Undecided => Color::Yellow,
        Status::Removed | Status::Unreadable => Color::Red,
        _ => Color::Cyan,
    };
    let item = subject(finding);
    let details = match finding.pair() {
        Some((a, b)) if finding.status != Status::Unreadable => changes(finding, a, b).join(", "),
        _ => format!("{} {:?}", item.dtype(), item.shape()),
    };
    [style(finding.status.name()).fg(colour).to_string(), label(&item), details]
}

fn subject<'m>(finding: &Finding<'m>) -> Selection<'m> {
    finding.a.as_ref().or(finding.b.as_ref()).expect("a finding is about a tensor").clone()
}

/// The name, the scope, and the human name if that says more.
fn label(item: &Selection<'_>) -> String {
    match item.human_name().filter(|&human| human != item.short_name()) {
        Some(human) => format!("{item} ({})", Name(human)),
        None => item.to_string(),
    }
}

fn changes(finding: &Finding<'_>, a: &Selection<'_>, b: &Selection<'_>) -> Vec<String> {
    let mut changes = Vec::new();
    let has_moved =
        !finding.is_paired_by_name() || finding.status == Status::Renamed || a.scope() != b.scope();
    if has_moved {
        changes.push(format!("-> {}", label(b)));
    }
    if a.dtype() != b.dtype() {
        changes.push(format!("{} -> {}", a.dtype(), b.dtype()));
    }
    if a.shape() != b.shape() {
        changes.push(format!("{:?} -> {:?}", a.shape(), b.shape()));
    } else if has_moved {
        changes.push(format!("{:?}", a.shape()));
    }
    changes.extend(finding.axes.iter().map(|axes| format!("axes {axes:?}")));
    let Some(distance) = finding.distance else { return changes };
    let Some(index) = finding.largest_at() else {
        changes.push("equal values".into());
        return changes;
    };
    changes.push(match distance.differing {
        0 => "close values".into(),
        some => format!("{} of {} differ", Count(some), Count(a.len())),
    });
    if finding.is_numeric() {
        changes.extend(figures(&distance));
    }
    if a.len() > 1 {
        let which = if finding.is_numeric() { "largest" } else { "first" };
        changes.push(format!("{which} at {index:?}"));
    }
    changes
}

fn figures(distance: &Distance) -> impl Iterator<Item = String> {
    let errors = [
        format!("max abs error {}", text::rounded(distance.max_absolute)),
        format!("max rel error {}", text::rounded(distance.max_relative)),
        format!("rel L2 error {}", text::rounded(distance.relative_l2)),
    ];
    let cosine = (!distance.cosine.is_nan()).then(|| format!("cosine {}", cosine(distance.cosine)));
    errors.into_iter().chain(cosine)
}

/// With enough digits to show how far it is from 1.
fn cosine(cosine: f64) -> String {
    let nines = -(1.0 - cosine).log10();
    let digits = (nines as usize).clamp(2, 10) + 2;
    format!("{cosine:.digits$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Why the finding is no answer, with the flag that would help.
pub fn error(finding: &Finding<'_>) -> Option<String> {
    let name = subject(finding);
    Some(match finding.obstacle.as_ref()? {
        Obstacle::Unreadable(error) => text::message(Advised(error)),
        work @ Obstacle::Work { .. } => format!("{name}: {work}; {}", Raise(Limit::Work)),
        other => format!("{name}: {other}"),
    })
}

pub fn not_compared(why: &NotCompared) -> String {
    match why {
        NotCompared::Unreadable(error) => format!("cannot compare the graphs: {}", Advised(error)),
        other => format!("cannot compare the graphs: {other}"),
    }
}

/// Prints how the graphs differ, the verdict and the counts.
pub fn conclude(summary: &Summary, graphs_count: bool, out: &mut impl Write) -> io::Result<()> {
    let verdict = match summary.verdict() {
        Verdict::Equal => style("equal").green(),
        Verdict::Different => style("different").red(),
        Verdict::Incomplete => style("incomplete").yellow(),
    };
    let others = summary.counts().filter(|&(status, count)| status != Status::Same && count > 0);
    let others: String =
        others.map(|(status, count)| format!(", {} {}", Count(count), status.name())).collect();
    if !others.is_empty() {
        writeln!(out)?;
    }
    if let Graphs::Different(difference) = summary.graphs() {
        let advice = if graphs_count { "" } else { "; --graph makes that a difference" };
        writeln!(out, "{}: {difference}{advice}", style("the graphs differ").yellow())?;
    }
    let graphs = match summary.graphs() {
        _ if !graphs_count => "",
        Graphs::Same => "; the same graph",
        Graphs::Different(_) => "; another graph",
        Graphs::NotCompared(_) => "; graphs not compared",
    };
    let same = Count(summary.count(Status::Same));
    writeln!(out, "{}: {same} same{others}{graphs}", verdict.bold())
}

#[test]
fn a_cosine_shows_its_distance_from_one() {
    let cosines = [1.0, 0.999_999_871_3, 0.987_654, 0.0, -1.0];
    assert_eq!(cosines.map(cosine), ["1", "0.99999987", "0.9877", "0", "-1"]);
}
