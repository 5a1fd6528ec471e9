//! Aligned columns for any number of rows, in bounded memory.

use std::io::{self, Write};

use console::{Style, measure_text_width};

/// Rows that are held back to measure their columns. Later rows can only widen a column.
const BATCH: usize = 1024;
/// A longer cell pushes its own row to the right, and leaves the others alone.
const WIDEST: usize = 100;

pub struct Column {
    title: &'static str,
    align_right: bool,
    width: usize,
}

impl Column {
    pub fn left(title: &'static str) -> Self {
        Self { title, align_right: false, width: 0 }
    }

    pub fn right(title: &'static str) -> Self {
        Self { title, align_right: true, width: 0 }
    }
}

pub struct Table {
    columns: Vec<Column>,
    titles_are_due: bool,
    rows: Vec<Vec<String>>,
}

impl Table {
    /// A table with no rows prints nothing, and one with no titles prints only its rows.
    pub fn new(columns: impl IntoIterator<Item = Column>) -> Self {
        let columns: Vec<_> = columns.into_iter().collect();
        let titles_are_due = columns.iter().any(|column| !column.title.is_empty());
        Self { columns, titles_are_due, rows: Vec::new() }
    }

    /// Adds a row of cells that are safe to print. They may have colour.
    pub fn row(&mut self, out: &mut impl Write, cells: impl Into<Vec<String>>) -> io::Result<()> {
        if std::mem::take(&mut self.titles_are_due) {
            let title = |column: &Column| Style::new().bold().apply_to(column.title).to_string();
            self.rows.push(self.columns.iter().map(title).collect());
        }
        self.rows.push(cells.into());
        if self.rows.len() == BATCH { self.flush(out) } else { Ok(()) }
    }

    /// Prints all of a table.
    pub fn print(
        mut self,
        out: &mut impl Write,
        rows: impl IntoIterator<Item: Into<Vec<String>>>,
    ) -> io::Result<()> {
        rows.into_iter().try_for_each(|row| self.row(out, row))?;
        self.flush(out)
    }

    pub fn flush(&mut self, out: &mut impl Write) -> io::Result<()> {
        for row in &self.rows {
            for (column, cell) in self.columns.iter_mut().zip(row) {
                if let fitting @ ..=WIDEST = width(cell) {
                    column.width = column.width.max(fitting);
                }
            }
        }
        let (mut line, spaces) = (String::new(), " ".repeat(WIDEST));
        for row in self.rows.drain(..) {
            line.clear();
            for (column, cell) in self.columns.iter().zip(&row) {
                let padding = &spaces[..column.width.saturating_sub(width(cell))];
                line.extend(match column.align_right {
                    true => [padding, cell, "  "],
                    false => [cell, padding, "  "],
                });
            }
            writeln!(out, "{}", line.trim_end_matches(' '))?;
        }
        Ok(())
    }
}

fn width(cell: &str) -> usize {
    if cell.is_ascii() && !cell.contains('\u{1b}') { cell.len() } else { measure_text_width(cell) }
}

#[test]
fn columns_align_by_display_width_and_ignore_outliers() {
    let long = "x".repeat(WIDEST + 1);
    let mut out = Vec::new();
    let mut table = Table::new([Column::left(""), Column::right("")]);
    for row in [["重み", "1"], ["\u{1b}[1mb\u{1b}[0m", "100"], [&long, "2"]] {
        table.row(&mut out, row.map(String::from)).unwrap();
    }
    table.flush(&mut out).unwrap();
    let expected = format!("重み    1\n\u{1b}[1mb\u{1b}[0m     100\n{long}    2\n");
    assert_eq!(String::from_utf8(out).unwrap(), expected);
}
