//! What `diff` found, in words.

use std::io::{self, Write};

use console::{Color, style};
use tensorwire::Selection;
use tensorwire::jobs::diff::{Finding, Graphs, Report, Status};

use crate::ui::text::{self, Count, Name};

/// The status, the name, and what there is to say.
pub fn cells(finding: &Finding<'_>) -> [String; 3] {
    let colour = match finding.status {
        Status::Same | Status::Added => Color::Green,
        Status::Changed | Status::Undecided => Color::Yellow,
        Status::Removed | Status::Unreadable => Color::Red,
        _ => Color::Cyan,
    };
    let item = finding.subject();
    let details = match finding.a.as_ref().zip(finding.b.as_ref()) {
        Some((a, b)) if finding.status != Status::Unreadable => changes(finding, a, b).join(", "),
        _ => format!("{} {:?}", item.dtype(), item.shape()),
    };
    [style(finding.status).fg(colour).to_string(), label(item), details]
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
    let has_moved = finding.paired_by != Some("name")
        || finding.status == Status::Renamed
        || a.scope() != b.scope();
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
    let Some(differing) = finding.differing else { return changes };
    let Some(index) = &finding.max_abs_index else {
        changes.push("equal values".into());
        return changes;
    };
    changes.push(match differing {
        0 => "close values".into(),
        some => format!("{} of {} differ", Count(some), Count(a.len())),
    });
    if let Some(similarity) = finding.cosine {
        let errors = [finding.max_abs_error, finding.max_rel_error, finding.rel_l2_error];
        let named = ["max abs", "max rel", "rel L2"].iter().zip(errors.into_iter().flatten());
        changes.extend(named.map(|(name, error)| format!("{name} error {}", text::rounded(error))));
        changes.extend((!similarity.is_nan()).then(|| format!("cosine {}", cosine(similarity))));
    }
    if a.len() > 1 {
        let which = if finding.cosine.is_some() { "largest" } else { "first" };
        changes.push(format!("{which} at {index:?}"));
    }
    changes
}

/// With enough digits to show how far it is from 1.
fn cosine(cosine: f64) -> String {
    let nines = -(1.0 - cosine).log10();
    let digits = (nines as usize).clamp(2, 10) + 2;
    format!("{cosine:.digits$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// Prints how the graphs differ, the verdict and the counts.
pub fn conclude(report: &Report, out: &mut impl Write) -> io::Result<()> {
    let verdict = super::answer(report).word(["equal", "different", "incomplete"]);
    let others = report.summary.iter().filter(|&(&it, &count)| it != Status::Same && count > 0);
    let others: String = others.map(|(it, &count)| format!(", {} {it}", Count(count))).collect();
    if !others.is_empty() {
        writeln!(out)?;
    }
    if let Graphs::Different(difference) = &report.graph {
        let advice = if report.graph_counts { "" } else { "; --graph makes that a difference" };
        writeln!(out, "{}: {}{advice}", style("the graphs differ").yellow(), difference.reason)?;
    }
    let graphs = match &report.graph {
        Graphs::Different(_) if report.graph_counts => "; another graph",
        Graphs::NotCompared { .. } if report.graph_counts => "; graphs not compared",
        _ => "",
    };
    let same = Count(report.summary[&Status::Same]);
    writeln!(out, "{verdict}: {same} same{others}{graphs}")
}

#[test]
fn a_cosine_shows_its_distance_from_one() {
    let cosines = [1.0, 0.999_999_871_3, 0.987_654, 0.0, -1.0];
    assert_eq!(cosines.map(cosine), ["1", "0.99999987", "0.9877", "0", "-1"]);
}
