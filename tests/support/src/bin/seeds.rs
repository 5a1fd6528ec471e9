//! Writes seeds for the fuzzers: `seeds FOLDER [MODEL...]`. Without models, uses `testdata/`.

use std::error::Error;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use prost::encoding::{WireType, decode_key, decode_varint, skip_field};
use tensorwire::{Message, Model, RawFields, tf::Records};
use tensorwire_testing::files::{Files, PAIR_MARK};
use tensorwire_testing::{archive::Zip, dataset::gzip, testdata};

/// A fuzzer makes no headway on larger inputs. A large model still gives its small parts.
const LARGEST: usize = 64 << 10;

/// The files in `testdata/` that only special tests read.
const OTHERS: [&str; 15] = [
    "audit/table",
    "audit/table_v1",
    "datasets/sequences.tfrecord",
    "exports/asset_only",
    "exports/local_only",
    "exports/warm_started",
    "kserve/request.pb",
    "kserve/response.pb",
    "nodes/attributes.onnx",
    "nodes/attributes.pb",
    "nodes/control_flow.pb",
    "training/keras2",
    "training/keras2-legacy",
    "training/keras3",
    "training/tf1",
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
