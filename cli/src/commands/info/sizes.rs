//! What a model's tensors add up to.

use std::collections::BTreeMap;
use std::io::{self, Write};

use console::style;
use tensorwire::jobs::Totals;
use tensorwire::{DType, Selection};

use super::bold;
use crate::ui::json;
use crate::ui::table::{Column, Table};
use crate::ui::text::{self, Count, Size};
use crate::ui::unreadable::Unreadable;

#[derive(Default)]
pub struct Sizes {
    dtypes: BTreeMap<DType, Totals>,
    total: Totals,
    optimizer: Totals,
    zero_copy: Totals,
    /// Zero-copy, and a plain slice once the file is mapped.
    aligned: Totals,
    /// Partitioned variables whose slices leave gaps.
    partial: Totals,
    /// The elements that those slices hold.
    coverage: u64,
    unreadable: Totals,
}

impl Sizes {
    pub fn of<'m>(items: impl Iterator<Item = Selection<'m>>, errors: &mut Unreadable) -> Self {
        let mut sizes = Self::default();
        for item in items {
            sizes.dtypes.entry(item.dtype()).or_default().add(&item);
            sizes.total.add(&item);
            if item.entry().is_optimizer_state() {
                sizes.optimizer.add(&item);
            }
            match item.layout() {
                Ok(layout) if item.is_as_stored() && layout.storage().is_zero_copy() => {
                    sizes.zero_copy.add(&item);
                    if layout.stored_bytes() == 0 || layout.offset() % alignment(item.dtype()) == 0
                    {
                        sizes.aligned.add(&item);
                    }
                }
                Ok(layout) => {
                    if let Some(stored) = layout.coverage() {
                        sizes.partial.add(&item);
                        sizes.coverage = sizes.coverage.saturating_add(stored);
                    }
                }
                Err(error) => {
                    sizes.unreadable.add(&item);
                    errors.push(&error);
                }
            }
        }
        sizes
    }

    pub fn write(&self, object: &mut json::Object<impl Write>) -> io::Result<()> {
        let dtypes = self.dtypes.iter().map(|(dtype, totals)| (dtype.name(), totals));
        object.field("dtypes", BTreeMap::from_iter(dtypes))?;
        object.field("total", self.total)?;
        object.field("optimizer", self.optimizer)?;
        object.field("zero_copy", self.zero_copy)?;
        object.field("aligned", self.aligned)?;
        object.field("partial", self.partial)?;
        object.field("coverage", self.coverage)?;
        object.field("unreadable", self.unreadable)
    }

    pub fn print(&self, out: &mut impl Write) -> io::Result<()> {
        let numbers = ["tensors", "parameters", "size", "share"].map(Column::right);
        let mut table = Table::new([Column::left("dtype")].into_iter().chain(numbers));
        let row = |label: String, totals: Totals| {
            let [tensors, elements] =
                [totals.tensors, totals.elements].map(|n| Count(n).to_string());
            let share = text::share(totals.bytes, self.total.bytes);
            [label, tensors, elements, Size(totals.bytes).to_string(), share]
        };
        writeln!(out)?;
        let mut dtypes = Vec::from_iter(&self.dtypes);
        dtypes.sort_by_key(|(_, totals)| std::cmp::Reverse(totals.bytes));
        for (dtype, &totals) in dtypes {
            table.row(out, row(style(dtype).cyan().to_string(), totals))?;
        }
        table.row(out, row(bold("total"), self.total))?;
        table.row(out, row("  optimizer state".into(), self.optimizer))?;
        table.row(out, row("  zero-copy".into(), self.zero_copy))?;
        table.row(out, row("  zero-copy and aligned".into(), self.aligned))?;
        if self.partial.tensors > 0 {
            let share = text::share(self.coverage, self.partial.elements);
            table.row(out, row(format!("  stored in part ({share})"), self.partial))?;
        }
        if self.unreadable.tensors > 0 {
            table.row(out, row(style("  unreadable").red().to_string(), self.unreadable))?;
        }
        table.flush(out)
    }
}

fn alignment(dtype: DType) -> u64 {
    dtype.size().unwrap_or(1) as u64 / if dtype.is_complex() { 2 } else { 1 }
}
