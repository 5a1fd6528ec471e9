//! The path of each call, and the messages of those that carry no tensors.

use alloc::vec::Vec;

use super::{Envelope, Metadata, Protocol};
use crate::base::error::{Result, error};
use crate::base::limits::Limits;
use crate::format::{inference, kserve, tf};
use crate::proto::Fields;
use crate::proto::writer::Output;

named_enum! {
    /// What a client asks. It displays and parses as its [name](Self::name).
    enum Call {
        /// Runs a model.
        Predict = "predict",
        /// A model's inputs and outputs.
        Metadata = "metadata",
        /// Whether a model can be run.
        ModelReady = "model-ready",
        /// Whether the server takes calls.
        ServerReady = "server-ready",
        /// Whether the server is running at all.
        ServerLive = "server-live",
        /// KServe only: the server's name and version.
        ServerMetadata = "server-metadata",
    }
    parses(NotFound, "call")
}

/// gRPC's own health check, which TF Serving has in place of KServe's two.
const HEALTH: &str = "/grpc.health.v1.Health/Check";
const SERVICE: u32 = 1;
/// The only field of the answer to any of those: a bool, or a status.
const ANSWER: u32 = 1;
const SERVING: u64 = 1;
const NOT_SERVING: u64 = 2;

impl Protocol {
    /// The path of a call in gRPC, if the protocol has it.
    pub const fn path(self, call: Call) -> Option<&'static str> {
        Some(match (self, call) {
            (Self::Tf, Call::Predict) => "/tensorflow.serving.PredictionService/Predict",
            (Self::Tf, Call::Metadata) => "/tensorflow.serving.PredictionService/GetModelMetadata",
            (Self::Tf, Call::ModelReady) => "/tensorflow.serving.ModelService/GetModelStatus",
            (Self::Tf, Call::ServerReady | Call::ServerLive) => HEALTH,
            (Self::Tf, Call::ServerMetadata) => return None,
            (Self::Kserve, Call::Predict) => "/inference.GRPCInferenceService/ModelInfer",
            (Self::Kserve, Call::Metadata) => "/inference.GRPCInferenceService/ModelMetadata",
            (Self::Kserve, Call::ModelReady) => "/inference.GRPCInferenceService/ModelReady",
            (Self::Kserve, Call::ServerReady) => "/inference.GRPCInferenceService/ServerReady",
            (Self::Kserve, Call::ServerLive) => "/inference.GRPCInferenceService/ServerLive",
            (Self::Kserve, Call::ServerMetadata) => {
                "/inference.GRPCInferenceService/ServerMetadata"
            }
        })
    }

    /// The protocol and the call that have this path.
    pub fn of_path(path: &str) -> Option<(Self, Call)> {
        Self::calls().find(|&(protocol, call)| protocol.path(call) == Some(path))
    }

    fn calls() -> impl Iterator<Item = (Self, Call)> {
        Self::ALL.iter().flat_map(|&it| Call::ALL.iter().map(move |&call| (it, call)))
    }

    /// The request of any call but `Predict`. Of `query`, the model and its version count.
    ///
    /// # Errors
    ///
    /// If it names a signature, and the protocol has none.
    pub fn write_query(self, call: Call, query: &Envelope) -> Result<Vec<u8>> {
        match (self, call) {
            (Self::Tf, Call::Metadata | Call::ModelReady) => {
                Ok(tf::serving::queries::write_query(query, call == Call::Metadata))
            }
            (Self::Kserve, Call::Metadata | Call::ModelReady) => {
                kserve::queries::write_query(query)
            }
            _ => Ok(Vec::new()),
        }
    }

    /// Reads that request.
    ///
    /// # Errors
    ///
    /// If it is malformed or past a limit, or is a health check of another service than these.
    pub fn read_query(self, call: Call, bytes: &[u8], limits: &Limits) -> Result<Envelope> {
        let budget = &mut inference::budget(limits);
        match (self, call) {
            (Self::Tf, Call::ServerReady | Call::ServerLive) => {
                check_service(Fields::new(bytes, limits)).map(|()| Envelope::default())
            }
            (Self::Tf, _) => tf::serving::queries::read_query(bytes, limits),
            (Self::Kserve, _) => kserve::queries::read_query(Fields::new(bytes, limits), budget),
        }
        .map_err(|error| error.within(bytes))
    }

    /// The response to a [`Metadata`](Call::Metadata) call.
    ///
    /// # Errors
    ///
    /// If the protocol has no way to say a dtype or a shape.
    pub fn write_metadata(self, query: &Envelope, metadata: &Metadata) -> Result<Vec<u8>> {
        match self {
            Self::Tf => tf::serving::queries::write_metadata(query, metadata),
            Self::Kserve => kserve::queries::write_metadata(metadata),
        }
    }

    /// Reads that response.
    ///
    /// # Errors
    ///
    /// If it is malformed or past a limit, or lacks the signature that `query` names.
    pub fn read_metadata(
        self,
        query: &Envelope,
        bytes: &[u8],
        limits: &Limits,
    ) -> Result<Metadata> {
        let budget = &mut inference::budget(limits);
        match self {
            Self::Tf => tf::serving::queries::read_metadata(query, bytes, limits),
            Self::Kserve => {
                kserve::queries::read_metadata(Fields::new(bytes, limits), limits, budget)
            }
        }
        .map_err(|error| error.within(bytes))
    }

    /// The response to a call that asks whether something is ready or live.
    pub fn write_health(self, call: Call, query: &Envelope, is_healthy: bool) -> Vec<u8> {
        let mut out = Vec::new();
        match (self, call) {
            (Self::Tf, Call::ModelReady) => {
                return tf::serving::queries::write_status(query, is_healthy);
            }
            (Self::Tf, _) => {
                out.varint_field(ANSWER, if is_healthy { SERVING } else { NOT_SERVING })
            }
            (Self::Kserve, _) => out.varint_field(ANSWER, is_healthy.into()),
        }
        out
    }

    /// Reads that response.
    ///
    /// # Errors
    ///
    /// If it is malformed.
    pub fn read_health(self, call: Call, bytes: &[u8]) -> Result<bool> {
        let root = Fields::new(bytes, &Limits::new());
        match (self, call) {
            (Self::Tf, Call::ModelReady) => tf::serving::queries::read_status(root),
            (Self::Tf, _) => root.last_varint(ANSWER).map(|status| status == SERVING),
            (Self::Kserve, _) => root.last_varint(ANSWER).map(|answer| answer != 0),
        }
        .map_err(|error| error.within(bytes))
    }

    /// The response to a [`ServerMetadata`](Call::ServerMetadata) call, which names this library.
    pub fn write_server_metadata() -> Vec<u8> {
        kserve::queries::write_server_metadata()
    }
}

/// A health check names one service, or none for the whole server.
fn check_service(request: Fields<'_>) -> Result<()> {
    let name = request.last_bytes(SERVICE)?.unwrap_or_default();
    let mut paths = Protocol::calls().filter_map(|(protocol, call)| protocol.path(call));
    match name.is_empty()
        || paths.any(|path| path.split('/').nth(1).map(str::as_bytes) == Some(name))
    {
        true => Ok(()),
        false => Err(error!(NotFound, "this server has no such service")),
    }
}
