//! V2 and V1 checkpoints, which are both tables.

use std::ops::Range;
use std::path::Path;

use crate::base::budget::Budget;
use crate::base::error::Result;
use crate::catalog::{Catalog, Claim, Container, HumanNames, Lister, Missing, Probe};
use crate::format::tf::checkpoint::{object_graph, table, v1, v2};
use crate::format::tf::{locate, optimizer, schema};
use crate::io::listing::Roles;
use crate::proto::{BYTES, short_tag};

pub(crate) struct Checkpoint;

impl Container for Checkpoint {
    fn is_named(&self, file: &Path) -> bool {
        file.as_os_str().as_encoded_bytes().ends_with(b".index")
    }

    /// These cover V1 and SavedModels too, which share names with it.
    fn assign_roles(&self, roles: &mut Roles<'_>) -> Result<()> {
        roles.assign(locate::role);
        Ok(())
    }

    fn is_model(&self) -> bool {
        true
    }

    fn renamed_files(&self, root: &Path) -> Option<String> {
        locate::stray_shards(root)
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        Ok(match table_kind(probe)? {
            Some(TableKind::V1) => Claim::No,
            Some(TableKind::V2) => Claim::Signed,
            Some(TableKind::Unreadable) => Claim::Weak,
            None => Claim::Weak.when(self.is_named(probe.name)),
        })
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        let prefix = locate::index_prefix(lister.name);
        v2::index(lister, lister.source, crate::io::FileId::ROOT, &prefix)
    }

    fn framing(&self, file: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        if file.name.as_os_str().is_empty() { table::framing(file) } else { Ok(Vec::new()) }
    }

    fn human_names(&self, catalog: &Catalog) -> Result<HumanNames> {
        object_graph::human_names(catalog)
    }

    fn optimizer_state(&self, catalog: &Catalog) -> Vec<bool> {
        optimizer::find(catalog)
    }

    fn missing(&self, catalog: &Catalog) -> Result<Vec<Missing>> {
        Ok(object_graph::missing(catalog).into_iter().collect())
    }

    fn short_name<'n>(&self, name: &'n str) -> Option<&'n str> {
        name.strip_suffix(object_graph::VARIABLE_SUFFIX)
    }
}

pub(crate) struct CheckpointV1;

impl Container for CheckpointV1 {
    fn is_model(&self) -> bool {
        true
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        Ok(Claim::Signed.when(table_kind(probe)? == Some(TableKind::V1)))
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        v1::shards(lister)
    }

    fn optimizer_state(&self, catalog: &Catalog) -> Vec<bool> {
        optimizer::find(catalog)
    }

    fn framing(&self, file: &Probe<'_>) -> Result<Vec<Range<u64>>> {
        table::framing(file)
    }
}

#[derive(PartialEq)]
enum TableKind {
    V1,
    V2,
    /// It is damaged, or else it is a file of another format whose last values spell the magic number.
    Unreadable,
}

/// Which kind of checkpoint the file is, if it ends as a table does. Their first values differ.
fn table_kind(probe: &Probe<'_>) -> Result<Option<TableKind>> {
    if !table::has_footer(probe.source)? {
        return Ok(None);
    }
    if Checkpoint.is_named(probe.name) {
        return Ok(Some(TableKind::V2));
    }
    let v1_start = Some(short_tag(schema::saved_slices::META, BYTES));
    Ok(Some(match table::first_value_byte(probe.source, &mut Budget::new(probe.limits)) {
        Ok(first) if first == v1_start => TableKind::V1,
        Ok(_) => TableKind::V2,
        Err(error) if error.is_damage() => TableKind::Unreadable,
        Err(error) => return Err(error),
    }))
}
