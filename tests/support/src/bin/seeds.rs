//! Writes seeds for the fuzzers: `seeds FOLDER [MODEL...]`. Without models, uses `testdata/`.

use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use prost::encoding::{WireType, decode_key, decode_varint, skip_field};
use tensorwire::{Message, Model, RawFields, tf::Records};
use tensorwire_testing::files::{Files, PAIR_MARK};
use tensorwire_testing::wire::{message, onnx};
use tensorwire_testing::{archive::Zip, dataset::gzip, testdata};

/// A fuzzer makes no headway on larger inputs. A large model still gives its small parts.
const LARGEST: usize = 64 << 10;

/// The files in `testdata/` that only special tests read.
const OTHERS: [&str; 18] = [
    "audit/table",
    "audit/table_v1",
    "datasets/sequences.tfrecord",
    "exports/asset_only",
    "exports/local_only",
    "exports/warm_started",
    "kserve/request.pb",
    "kserve/response.pb",
    "kserve/typed-request.pb",
    "nodes/attributes.onnx",
    "nodes/attributes.pb",
    "nodes/control_flow.pb",
    "training/keras2",
    "training/keras2-legacy",
    "training/keras3",
    "training/tf1",
    "written/2/external.onnx",
    "written/2/mlp",
];

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = env::args_os().skip(1).map(PathBuf::from);
    let folder = arguments.next().ok_or("usage: seeds FOLDER [MODEL...]")?;
    let mut models = Vec::new();
    for path in arguments {
        models.push((Files::of(&Model::read(&path)?)?, path));
    }
    if models.is_empty() {
        models.extend(testdata::cases().map(|case| (case.files(), testdata::path(case.name))));
        let others = testdata::EXPORTS.into_iter().chain(OTHERS);
        for path in others.map(testdata::path) {
            models.push((Files::of(&Model::read(&path)?)?, path));
        }
    }
    fs::create_dir_all(&folder)?;
    made_up().iter().try_for_each(|seed| save(&folder, seed))?;
    let mut previous = Vec::new();
    for (mut files, path) in models {
        for name in ["checkpoint", "assets/words.txt", "keras_metadata.pb"] {
            files.0.extend(fs::read(path.join(name)).map(|bytes| (name.into(), bytes)));
        }
        let packed = files.pack();
        save(&folder, &packed)?;
        for other in [&packed, &previous] {
            save(&folder, &[&packed, PAIR_MARK, other].concat())?;
        }
        previous = packed;
        save(&folder, &gzip(&files.0[0].1))?;
        save_with_parts(&folder, &files.0[0].1)?;
        for record in Records::new(&files.0[0].1).flatten() {
            save(&folder, record.bytes())?;
        }
        if files.0.len() > 2 {
            save_archives(&folder, &files)?;
        }
    }
    Ok(())
}

/// Starting points for what no file in `testdata/` has.
fn made_up() -> [Vec<u8>; 5] {
    let layer =
        r#"{"class_name": "TFOpLambda", "config": {"name": "f", "function": "raw_ops.Abs"}}"#;
    // Only a tensor that fills a page is left in place for onnxruntime.
    let page = onnx::tensor("w", onnx::FLOAT, &[32, 32]).bytes(onnx::RAW_DATA, [1; 4096]);
    let node = |op, from, to| message().bytes(1, from).bytes(2, to).bytes(4, op);
    let to_double = message().bytes(1, "to").int(3, 11).int(20, 2);
    let cast = node("Cast", "t", "c").bytes(5, to_double);
    let nodes = [node("Transpose", "w", "t"), cast, node("MatMul", "t", "y")];
    let graph = message().each(onnx::NODE, nodes).bytes(onnx::INITIALIZER, page);
    // The SHA-1 is that of `abcd`.
    let entries = [("location", "d"), ("checksum", "81fe8bfe87576c3ecb22426f8e57847382917acf")];
    let summed = onnx::external(onnx::tensor("w", onnx::FLOAT, &[1]), &entries);
    let summed = ("m.onnx".into(), onnx::model(onnx::INITIALIZER, [summed]).0);
    [
        b"LARGE\x01\x05\x81\x7f".into(),
        layer.into(),
        onnx::header().bytes(onnx::GRAPH, graph).0,
        Files(vec![summed, ("d".into(), b"abcd".into())]).pack(),
        message().bytes(1, "tensorflow.serving.ModelService").0,
    ]
}

fn save(folder: &Path, seed: &[u8]) -> io::Result<()> {
    if seed.len() > LARGEST {
        return Ok(());
    }
    let name = BuildHasherDefault::<DefaultHasher>::new().hash_one(seed);
    fs::write(folder.join(format!("{name:016x}")), seed)
}

fn save_archives(folder: &Path, files: &Files) -> io::Result<()> {
    let (mut tar, mut zip) = (tar::Builder::new(Vec::new()), Zip::default());
    for (position, (name, bytes)) in files.0.iter().enumerate() {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        tar.append_data(&mut header, name, &bytes[..])?;
        zip = zip.add(name, bytes, position % 2 == 1);
    }
    save(folder, &zip.finish())?;
    save(folder, &tar.into_inner()?)
}

/// Saves a file and every message in it: its tensors, signatures, nodes and so on.
fn save_with_parts(folder: &Path, file: &[u8]) -> Result<(), Box<dyn Error>> {
    save(folder, file)?;
    let is_message = |bytes: &[u8]| bytes.len() > 4 && RawFields::decode(bytes).is_ok();
    let mut messages = Vec::from_iter(Some(file).filter(|file| is_message(file)));
    while let Some(mut rest) = messages.pop() {
        save(folder, rest)?;
        while let Ok((number, wire_type)) = decode_key(&mut rest) {
            if wire_type == WireType::LengthDelimited {
                let len = decode_varint(&mut rest)? as usize;
                messages.extend(rest.split_off(..len).filter(|payload| is_message(payload)));
            } else if skip_field(wire_type, number, &mut rest, Default::default()).is_err() {
                break;
            }
        }
    }
    Ok(())
}
