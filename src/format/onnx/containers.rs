//! ONNX's formats, and how each is told from the others.

use std::path::Path;

use super::schema::{self, field, graph, model, node};
use super::{foreign, list, nodes, walk};
use crate::base::error::Result;
use crate::catalog::graph::Graph;
use crate::catalog::{Catalog, Claim, Container, Lister, Probe};
use crate::format::foreign::END_LEN;
use crate::proto::Schema;

pub(crate) struct ModelProto;

impl Container for ModelProto {
    fn is_named(&self, file: &Path) -> bool {
        file.extension().is_some_and(|suffix| suffix == "onnx")
    }

    fn is_model(&self) -> bool {
        true
    }

    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        /// From this version on, a model must name its opsets.
        const WITH_OPSETS: u64 = 3;
        let Some(root) = probe.root() else { return Ok(Claim::No) };
        let graph = root.payload(model::GRAPH);
        let (Some(version), None) =
            (root.varint(model::IR_VERSION), root.varint(model::PRODUCER_NAME))
        else {
            return Ok(Claim::IfTold.when(graph.is_some()));
        };
        // TensorFlow's messages have a shape or a meta graph where the producer is named.
        let is_text = |name| matches!(probe.head(name, 1)[..], [first] if first >= b' ');
        let has_node = |graph| {
            probe.inner(graph, graph::NODE).and_then(|n| probe.inner(&n, node::OP_TYPE)).is_some()
        };
        let has_opsets = root.payload(model::OPSET_IMPORT).is_some() || version < WITH_OPSETS;
        Ok(match root.payload(model::PRODUCER_NAME) {
            _ if graph.is_some() && has_opsets => Claim::Certain,
            _ if self.is_named(probe.name) => Claim::Named,
            Some(name) if is_text(name) => Claim::Likely,
            None if graph.is_some_and(has_node) => Claim::Likely,
            _ => Claim::IfTold.when(graph.is_some()),
        })
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(&schema::MODEL)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        walk::model(lister)
    }

    fn graph<'m>(&self, catalog: &'m Catalog) -> Result<Option<Graph<'m>>> {
        nodes::model(catalog).map(Some)
    }

    fn can_be_aligned(&self) -> bool {
        true
    }
}

pub(crate) struct BareTensor;

impl Container for BareTensor {
    /// Every other format's root has a length-delimited field under the data type's number.
    fn recognise(&self, probe: &Probe<'_>) -> Result<Claim> {
        let is_test_data =
            || foreign::identify(&probe.start(END_LEN), probe.source.size()).is_some();
        let has_type = probe.root().is_some_and(|root| root.varint(field::DATA_TYPE).is_some());
        Ok(Claim::Certain.when(has_type && !is_test_data()))
    }

    fn schema(&self) -> Option<&'static Schema> {
        Some(&schema::TENSOR)
    }

    fn list(&self, lister: &mut Lister<'_>) -> Result<()> {
        list::bare_tensor(lister)
    }
}
