//! How many nodes have each op.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use tensorwire::Model;

use crate::error::Advised;
use crate::ui::table::{Column, Table};
use crate::ui::terminal;
use crate::ui::text::{Count, Name};

/// `None` if the model has no graph. One that cannot be read spoils no other part of the answer.
pub fn count(model: &Model) -> Option<BTreeMap<String, u64>> {
    let note = |error| terminal::note(format_args!("ops are not counted: {}", Advised(&error)));
    Some(model.graph().map_err(note).ok()??.ops())
}

/// The most frequent first.
pub fn print(ops: &BTreeMap<String, u64>, out: &mut impl Write) -> io::Result<()> {
    if ops.is_empty() {
        return Ok(());
    }
    let mut rows: Vec<_> = ops.iter().collect();
    rows.sort_by_key(|&(_, count)| Reverse(count));
    writeln!(out)?;
    let mut table = Table::new([Column::left("op"), Column::right("nodes")]);
    for (op, &count) in rows {
        table.row(out, [Name(op).to_string(), Count(count).to_string()])?;
    }
    table.row(out, [super::bold("total"), Count(ops.values().sum()).to_string()])?;
    table.flush(out)
}
