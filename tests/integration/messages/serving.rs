//! The messages of inference calls, held to what Triton's client wrote and to prost.

use std::borrow::Cow;
use std::fs;

use prost::Message;
use tensorwire::serving::{
    Call, Envelope, GRPC_PREFIX, Metadata, Parameter, Protocol, TensorSpec, TensorWriter, Version,
};
use tensorwire::tf::{self, PredictRequestWriter};
use tensorwire::{DType, ErrorKind, Format, Limit, Limits, Options, jobs};
use tensorwire_testing::agree::canonical_bytes;
use tensorwire_testing::calls::{self, Contents, InferParameter, InferRequest, InferTensor};
use tensorwire_testing::testdata::path;
use tensorwire_testing::wire::{self, message};

const LIMITS: &Limits = &Limits::new();
const MESSAGES: [&str; 5] = [
    "kserve/request.pb",
    "kserve/typed-request.pb",
    "kserve/response.pb",
    "tf/predict-request.pb",
    "tf/predict-response.pb",
];

fn floats<'a>(values: &'a [f32]) -> TensorWriter<'a> {
    TensorWriter::new(values, &[values.len() as u64]).unwrap()
}

fn input(name: &str, datatype: &str, shape: &[i64]) -> InferTensor {
    let (name, datatype) = (name.into(), datatype.into());
    InferTensor { name, datatype, shape: shape.into(), ..InferTensor::default() }
}

fn request(inputs: &[InferTensor], raws: &[&[u8]]) -> Vec<u8> {
    let raw_input_contents = raws.iter().map(|raw| raw.to_vec()).collect();
    let (model_name, inputs) = ("m".into(), inputs.into());
    InferRequest { model_name, inputs, raw_input_contents, ..InferRequest::default() }
        .encode_to_vec()
}

#[test]
fn both_readers_agree_with_prost_on_real_messages_and_on_damaged_ones() {
    let mut rng = fastrand::Rng::with_seed(1);
    for name in MESSAGES {
        let bytes = fs::read(path(name)).unwrap();
        assert!(calls::check(&bytes) > 0, "{name}");
        for _ in 0..500 {
            let mut damaged = bytes.clone();
            damaged[rng.usize(..bytes.len())] ^= 1 << rng.u8(..8);
            calls::check(&damaged);
        }
    }
}

#[test]
fn the_envelope_is_what_tritons_client_was_given() {
    let mut expected = Envelope::new("ranker");
    (expected.version, expected.id) = (Some(Version::Number(3)), "call-7".into());
    expected.outputs = vec!["scores".into(), "ids".into()];
    let parameters = [
        ("greedy", Parameter::Bool(true)),
        ("priority", Parameter::Unsigned(9)),
        ("seed", Parameter::Signed(-4)),
        ("style", Parameter::Text("terse".into())),
        ("temperature", Parameter::Float(0.5)),
    ];
    expected.parameters = parameters.map(|(name, value)| (name.into(), value)).into();
    expected.output_parameters =
        [("scores".into(), [("classification".into(), Parameter::Signed(2))].into())].into();

    let bytes = fs::read(path("kserve/request.pb")).unwrap();
    assert_eq!(Protocol::Kserve.read_request(&bytes, LIMITS).unwrap().envelope, expected);
    let model = Options::new().format(Format::KserveRequest).open(path("kserve/request.pb"));
    assert_eq!(model.unwrap().envelope().unwrap(), Some(expected));
}

#[test]
fn writing_what_was_read_gives_the_bytes_of_tritons_client() {
    for (name, is_request) in [("kserve/request.pb", true), ("kserve/response.pb", false)] {
        let bytes = fs::read(path(name)).unwrap();
        let read = if is_request { Protocol::read_request } else { Protocol::read_response };
        let received = read(Protocol::Kserve, &bytes, LIMITS).unwrap();
        let tensors = Vec::from_iter(received.tensors.iter().map(|(name, it)| match it.raw() {
            Some(raw) => {
                (*name, TensorWriter::from_bytes(it.dtype(), raw.bytes(), it.shape()).unwrap())
            }
            None => (*name, TensorWriter::from_strings(it.strings().unwrap(), it.shape()).unwrap()),
        }));
        let writer = match is_request {
            true => Protocol::Kserve.write_request(&received.envelope, tensors),
            false => Protocol::Kserve.write_response(&received.envelope, tensors),
        };
        assert_eq!(writer.unwrap().to_vec(), bytes);
    }
}

#[test]
fn large_values_are_lent_and_aligned_behind_any_prefix() {
    let (large, small, image) = (vec![1.5f32; 5000], [2.5f32; 3], vec![7_u8; 20_000]);
    for (&protocol, is_request) in Protocol::ALL.iter().flat_map(|it| [(it, true), (it, false)]) {
        for prefix in [0, GRPC_PREFIX, 63, 70] {
            let strings = TensorWriter::from_strings([&image[..], b"x"], &[2]).unwrap();
            let tensors =
                [("c", floats(&large)), ("b", strings), ("a", floats(&small)), ("d", floats(&[]))];
            let (envelope, read) = (
                Envelope::new("m"),
                if is_request { Protocol::read_request } else { Protocol::read_response },
            );
            let writer = match is_request {
                true => protocol.write_request(&envelope, tensors),
                false => protocol.write_response(&envelope, tensors),
            };
            let writer = writer.unwrap().aligned_behind(prefix);
            let (bytes, chunks) = (writer.to_vec(), writer.to_chunks());
            assert!(chunks.concat() == bytes && writer.encoded_len() == bytes.len());
            let lent = Vec::from_iter(
                chunks.iter().filter(|it| matches!(it, Cow::Borrowed(_))).map(|it| it.as_ptr()),
            );
            // A big-endian host has to swap the floats.
            assert_eq!(lent.contains(&large.as_ptr().cast()), cfg!(target_endian = "little"));
            assert!(lent.len() <= 2 && lent.contains(&image.as_ptr()));

            assert!(calls::check(&bytes) > 0);
            let received = read(protocol, &bytes, LIMITS).unwrap();
            for (name, values) in [("a", &small[..]), ("c", &large)] {
                let view = received
                    .tensors
                    .iter()
                    .find(|it| it.0 == name)
                    .unwrap()
                    .1
                    .view::<f32>()
                    .unwrap();
                assert!(view.iter().eq(values.iter().copied()));
                assert_eq!(
                    (prefix + view.as_bytes().as_ptr().addr() - bytes.as_ptr().addr()) % 64,
                    0
                );
            }
        }
    }
}

#[test]
fn a_request_is_a_slice_behind_grpcs_five_bytes() {
    let values = [0.25f32; 1024];
    let writer = PredictRequestWriter::new("m").input("x", floats(&values));
    let body = writer.aligned_behind(GRPC_PREFIX).to_vec();
    let mut buffer = vec![0; body.len() + 128];
    let start = buffer.as_ptr().align_offset(64) + GRPC_PREFIX;
    let message = &mut buffer[start..start + body.len()];
    message.copy_from_slice(&body);
    assert_eq!(
        tf::decode_input(message, "x").unwrap().view().unwrap().as_slice(),
        Some(&values[..])
    );
}

#[test]
fn padding_is_not_counted_as_unused() {
    let tensors = [("a", floats(&[1.0])), ("b", floats(&[2.0]))];
    let writer = Protocol::Kserve.write_request(&Envelope::new("m"), tensors).unwrap();
    let unused = |bytes| {
        jobs::audit::unused_bytes(
            &Options::new().format(Format::KserveRequest).load(bytes).unwrap(),
        )
    };
    let bytes = writer.aligned_behind(0).to_vec();
    assert_eq!(unused(bytes.clone()).unwrap(), 0);
    assert_eq!(
        unused([&bytes[..], message().bytes((1 << 29) - 1, [0; 4]).as_ref()].concat()).unwrap(),
        10
    );
}

#[test]
fn sizes_counts_and_datatypes_that_disagree_are_errors_that_name_the_tensor() {
    let typed = |datatype, shape: &[i64], contents| InferTensor {
        contents: Some(contents),
        ..input("x", datatype, shape)
    };
    let ints = Contents { ints: vec![1, 2], ..Contents::default() };
    let mut shared = input("x", "FP32", &[1]);
    shared.parameters.insert("shared_memory_region".into(), InferParameter::default());
    for (bytes, text) in [
        (request(&[input("x", "FP32", &[2])], &[&[0; 7]]), "takes 8 bytes, but 7 are stored"),
        (request(&[input("x", "FP32", &[1 << 40])], &[]), "values, but 0 are stored"),
        (request(&[input("x", "FP16", &[2])], &[]), "takes 2 values, but 0 are stored"),
        (request(&[input("x", "FP32", &[-1])], &[&[]]), "a dimension of -1"),
        (request(&[input("x", "FP8", &[1])], &[&[0]]), "the datatype \"FP8\" is unknown"),
        (request(&[input("x", "BYTES", &[1 << 40])], &[&[0; 8]]), "8 bytes cannot hold"),
        (request(&[input("x", "BYTES", &[1])], &[b"\x09\0\0\0abc"]), "9 bytes"),
        (request(&[input("x", "BYTES", &[1])], &[b"\x01\0\0\0abc"]), "but 2 are stored"),
        (request(&[typed("INT32", &[3], ints.clone())], &[]), "takes 3 values, but 2 are stored"),
        (request(&[typed("INT32", &[1], ints.clone())], &[]), "takes 1 values, but 2 are stored"),
        (request(&[typed("FP32", &[2], ints.clone())], &[]), "float32 is in field 6"),
        (
            request(&[typed("INT8", &[1], Contents { ints: vec![128], ..ints.clone() })], &[]),
            "128 does not fit int8",
        ),
        (
            request(
                &[typed("UINT16", &[1], Contents { uints: vec![70_000], ..Contents::default() })],
                &[],
            ),
            "70000 does not fit",
        ),
        (request(&[typed("INT32", &[2], ints)], &[&[0; 8]]), "only raw bytes belong"),
        (request(&[shared], &[]), "in shared memory"),
    ] {
        let of_the_wire = Protocol::Kserve.read_request(&bytes, LIMITS).unwrap_err();
        let model = Options::new().format(Format::KserveRequest).load(bytes).unwrap();
        for error in [of_the_wire, model.tensor("x").unwrap_err()] {
            assert!(error.to_string().contains(text), "{error}");
            assert!(error.tensor() == Some("x") && error.offset().is_some(), "{error}");
        }
    }
    let two = [input("x", "INT8", &[1]), input("y", "INT8", &[1])];
    for (bytes, text) in [
        (request(&two, &[&[0]]), "2 tensors, but 1 raw contents"),
        (request(&two[..1], &[&[0], &[0]]), "1 tensors, but 2 raw contents"),
        (request(&[two[0].clone(), two[0].clone()], &[&[0], &[0]]), "two tensors have this name"),
    ] {
        let error = Protocol::Kserve.read_request(&bytes, LIMITS).unwrap_err();
        assert!(error.to_string().contains(text), "{error}");
    }
}

#[test]
fn a_call_refuses_values_that_tensorflow_would_pass_over_or_cut() {
    let read = |tensor: wire::Wire| {
        let request = message().bytes(1, "x").bytes(2, tensor).inside(&[2]);
        Protocol::Tf.read_request(request.as_ref(), LIMITS).map(drop)
    };
    let (float, int8, string, complex, int64, float8) = (1, 6, 7, 8, 9, 24);
    for (tensor, text) in [
        (wire::tf::tensor(float, &[1]).bytes(5, [0; 12]), "takes 1 values, but 3 are stored"),
        (wire::tf::tensor(string, &[1]).each(8, ["a", "b"]), "takes 1 values, but 2 are stored"),
        (wire::tf::tensor(float8, &[1]).bytes(18, [0; 2]), "takes 1 values, but 2 are stored"),
        (wire::tf::tensor(float, &[0]).bytes(4, [0; 4]), "takes no bytes"),
        (wire::tf::tensor(float, &[1]).bytes(6, [0; 8]), "float32 is in field 5"),
        (wire::tf::tensor(float, &[1]).bytes(18, [0]), "field 18 has values"),
        (wire::tf::tensor(float, &[1]).bytes(4, [0; 4]).bytes(5, [0; 4]), "only raw bytes belong"),
        (wire::tf::tensor(int8, &[1]).int(7, 300), "300 does not fit int8"),
        (wire::tf::tensor(int64, &[2]).bytes(10, [&[0xff; 11][..], &[1]].concat()), "varint"),
    ] {
        let error = read(tensor).unwrap_err();
        assert!(error.tensor() == Some("x") && error.to_string().contains(text), "{error}");
    }
    read(wire::tf::tensor(complex, &[1]).bytes(9, [0; 8])).unwrap();
    read(wire::tf::tensor(int8, &[5]).int(7, -128)).unwrap();
}

#[test]
fn an_output_in_shared_memory_is_refused() {
    let mut envelope = Envelope::new("m");
    envelope.outputs.push("y".into());
    let region = [("shared_memory_region".into(), Parameter::Text("r".into()))];
    envelope.output_parameters.insert("y".into(), region.into());
    let request = Protocol::Kserve.write_request(&envelope, []).unwrap().to_vec();
    assert_eq!(Protocol::Kserve.read_request(&request, LIMITS).unwrap_err().tensor(), Some("y"));
}

#[test]
fn a_tensor_in_shared_memory_hides_no_other() {
    let mut inputs = [input("shared", "INT8", &[1]), input("x", "INT8", &[1])];
    inputs[0].parameters.insert("shared_memory_region".into(), InferParameter::default());
    for raws in [&[&[7_u8][..]][..], &[&[], &[7]]] {
        let model =
            Options::new().format(Format::KserveRequest).load(request(&inputs, raws)).unwrap();
        assert_eq!(canonical_bytes(&model.tensor("x").unwrap()).unwrap(), Some(vec![7]));
        assert_eq!(model.tensor("shared").unwrap_err().kind(), ErrorKind::Unsupported);
    }
}

#[test]
fn limits_hold_for_all_of_a_message() {
    let fill = |name| message().bytes(1, name).bytes(2, wire::tf::tensor(1, &[200]));
    let (one, two) = (message().each(2, [fill("a")]), message().each(2, [fill("a"), fill("b")]));
    let limits = Limits::new().with(Limit::Expansion, 1000).with(Limit::Memory, 1 << 16);
    assert!(Protocol::Tf.read_request(one.as_ref(), &limits).is_ok());
    let error = Protocol::Tf.read_request(two.as_ref(), &limits).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Expansion));
    let deep = Vec::from_iter((0..20).map(|i| input(&i.to_string(), "BOOL", &[0; 250])));
    let error = Protocol::Kserve.read_request(&request(&deep, &[]), &limits).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Memory));
    for (protocol, field) in [
        (Protocol::Tf, 2),
        (Protocol::Tf, 3),
        (Protocol::Kserve, 4),
        (Protocol::Kserve, 5),
        (Protocol::Kserve, 6),
        (Protocol::Kserve, 7),
    ] {
        let many = message().each(field, vec![""; 100_000]);
        assert_eq!(
            protocol.read_request(many.as_ref(), &limits).unwrap_err().kind(),
            ErrorKind::Limit(Limit::Memory)
        );
    }
}

#[test]
fn a_writer_refuses_what_its_protocol_would_lose() {
    let with = |change: fn(&mut Envelope)| {
        let mut envelope = Envelope::new("m");
        change(&mut envelope);
        envelope
    };
    for (protocol, envelope, text) in [
        (Protocol::Tf, with(|it| it.id = "7".into()), "no id"),
        (
            Protocol::Tf,
            with(|it| it.parameters = [("a".into(), Parameter::Bool(true))].into()),
            "no parameters",
        ),
        (Protocol::Kserve, with(|it| it.signature = "top".into()), "no signatures"),
        (
            Protocol::Kserve,
            with(|it| it.input_parameters = [("y".into(), [].into())].into()),
            "is not among the inputs",
        ),
        (
            Protocol::Kserve,
            with(|it| it.output_parameters = [("x".into(), [].into())].into()),
            "list it in `outputs`",
        ),
    ] {
        let error = protocol.write_request(&envelope, [("x", floats(&[]))]).unwrap_err();
        assert!(error.to_string().contains(text), "{error}");
    }
    let (plain, complex) =
        (Envelope::new("m"), TensorWriter::from_bytes(DType::C64, &[], &[0]).unwrap());
    assert_eq!(
        Protocol::Kserve.write_request(&plain, [("x", complex)]).unwrap_err().tensor(),
        Some("x")
    );
    // Zeroed memory that is never touched costs nothing.
    let gibibyte = vec![0_f32; 1 << 28];
    for &protocol in Protocol::ALL {
        assert!(protocol.write_request(&plain, [("x", floats(&[])), ("x", floats(&[]))]).is_err());
        assert!(protocol.write_response(&with(|it| it.outputs = vec!["y".into()]), []).is_err());
        let error =
            protocol.write_request(&plain, [("x", floats(&gibibyte)), ("y", floats(&gibibyte))]);
        assert!(error.unwrap_err().to_string().contains("2 GiB"));
    }
}

#[test]
fn a_message_that_also_spells_an_archive_is_read_as_it_was_named() {
    let mut raw = vec![0; 1024];
    let body = |raw: &[u8]| {
        PredictRequestWriter::new("m").input("x", TensorWriter::new(raw, &[1024]).unwrap()).to_vec()
    };
    let start = body(&raw).len() - raw.len();
    raw[257 - start..][..8].copy_from_slice(b"ustar\x0000");
    let bytes = body(&raw);
    let mut header = tar::Header::from_byte_slice(&bytes[..512]).clone();
    header.set_cksum();
    let bytes = [&header.as_bytes()[..], &bytes[512..]].concat();
    let model = Options::new().format(Format::TfPredictRequest).load(bytes.clone()).unwrap();
    assert_eq!(model.tensor("x").unwrap().raw().unwrap().bytes(), &bytes[start..]);
}

#[test]
fn small_calls_read_back() {
    let specs =
        vec![TensorSpec::new("a", DType::String, &[]), TensorSpec::new("b", DType::BF16, &[-1, 4])];
    let (mut metadata, mut query) = (Metadata::new("m", specs.clone(), specs), Envelope::new("m"));
    (metadata.versions, query.version) =
        (vec![Version::Number(2)], Some(Version::Label("02".into())));
    for &protocol in Protocol::ALL {
        assert_eq!(
            protocol
                .read_query(
                    Call::Metadata,
                    &protocol.write_query(Call::Metadata, &query).unwrap(),
                    LIMITS
                )
                .unwrap(),
            query
        );
        let bytes = protocol.write_metadata(&query, &metadata).unwrap();
        assert_eq!(protocol.read_metadata(&query, &bytes, LIMITS).unwrap(), metadata);
        for call in [Call::ModelReady, Call::ServerReady, Call::ServerLive] {
            for answer in [false, true] {
                assert_eq!(
                    protocol
                        .read_health(call, &protocol.write_health(call, &query, answer))
                        .unwrap(),
                    answer
                );
            }
        }
    }
    let bytes = Protocol::Tf.write_metadata(&query, &metadata).unwrap();
    query.signature = "top".into();
    assert!(Protocol::Kserve.write_query(Call::Metadata, &query).is_err());
    let check = |service: &str| {
        Protocol::Tf.read_query(Call::ServerReady, message().bytes(1, service).as_ref(), LIMITS)
    };
    assert!(check("inference.GRPCInferenceService").is_ok() && check("other").is_err());
    let error = Protocol::Tf.read_metadata(&query, &bytes, LIMITS).unwrap_err();
    assert!(error.to_string().contains("no signature \"top\", only [serving_default]"), "{error}");
}
