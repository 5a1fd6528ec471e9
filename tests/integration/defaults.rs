//! What the default settings refuse: damaged values, overflows, and shapes that no bytes back.

use std::fs;
use std::path::Path;

use tensorwire::half::{bf16, f16};
use tensorwire::jobs::{Filter, convert::Converter};
use tensorwire::{
    DType, Entry, ErrorKind, Input, Limit, Limits, Load, Loader, Model, Options, Pass, Remedy,
    Result, Selection, Values,
};
use tensorwire_testing::archive::Zip;
use tensorwire_testing::files::Files;
use tensorwire_testing::sources::Server;

const ROWS: u64 = 64;
const LEN: usize = 64 * 64;

fn stored(values: impl Iterator<Item = f32>) -> Vec<u8> {
    values.flat_map(f32::to_le_bytes).collect()
}

fn counting() -> Vec<u8> {
    stored((1..=LEN).map(|i| i as f32))
}

fn safetensors(shape: &str, data: &[u8]) -> Vec<u8> {
    let end = data.len();
    let header = format!(r#"{{"w":{{"dtype":"F32","shape":{shape},"data_offsets":[0,{end}]}}}}"#);
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

fn convert(model: &Model, out: &Path) -> Result<()> {
    Converter::new(out)?.write(model, &Filter::new(), &()).map(drop)
}

/// Flips one bit of the second value.
fn damaged(mut file: Vec<u8>) -> Vec<u8> {
    let start = file.windows(16).position(|it| it == &counting()[..16]).unwrap();
    file[start + 4] ^= 1;
    file
}

/// A checkpoint and an npz of `w`, and a zip of its safetensors, each with its values in the last file.
fn files_with_checksums() -> Vec<Files> {
    let (folder, plain) = (tempfile::tempdir().unwrap(), safetensors("[64,64]", &counting()));
    let written = |names: &[&str]| {
        convert(&Model::from_bytes(plain.clone()).unwrap(), &folder.path().join(names[0])).unwrap();
        Files(
            names
                .iter()
                .map(|&it| (it.into(), fs::read(folder.path().join(it)).unwrap()))
                .collect(),
        )
    };
    let zip = Zip::default().add("w.safetensors", &plain, false).finish();
    vec![
        written(&["c.index", "c.data-00000-of-00001"]),
        written(&["a.npz"]),
        Files(vec![("m.zip".into(), zip)]),
    ]
}

fn damage(mut files: Files) -> Files {
    let (_, values) = files.0.last_mut().unwrap();
    *values = damaged(values.clone());
    files
}

type Open<'a> = dyn Fn(&Options) -> Result<Model> + 'a;

const READS: &[fn(Entry<'_>) -> Result<()>] = &[
    |w| w.tensor().map(drop),
    |w| w.shared().map(drop),
    |w| w.load().map(drop),
    |w| w.verify().map(drop),
    |w| w.copy_to(&mut [0f32; LEN]),
    |w| w.convert_to(&mut [bf16::ZERO; LEN]),
    |w| w.narrow(0, 60..61)?.copy_to(&mut [0f32; 64]),
    |w| w.narrow(1, 60..61)?.load().map(drop),
    |w| w.narrow(0, 60..61)?.statistics().map(drop),
    |w| w.stream()?.cursor()?.read(&mut [0f32; 2]).map(drop),
    |w| Selection::from(w).shared_if_plain().map(drop),
];

#[test]
fn no_call_hands_out_a_value_whose_checksum_is_wrong() {
    for files in files_with_checksums().into_iter().map(damage) {
        let folder = tempfile::tempdir().unwrap();
        files.write(folder.path()).unwrap();
        let path = folder.path().join(&files.0[0].0);
        let ways: [&Open<'_>; 5] = [
            &|options| options.open(&path),
            &|options| options.read(&path),
            &|options| tensorwire_testing::map(options, &path),
            &|options| files.clone().open(options),
            &|options| {
                options.load(
                    files
                        .0
                        .iter()
                        .fold(Zip::default(), |zip, (name, bytes)| zip.add(name, bytes, false))
                        .finish(),
                )
            },
        ];
        // An archive in an archive is not unpacked.
        for open in &ways[..if path.ends_with("c.index") { 5 } else { 4 }] {
            for read in READS {
                let error = read(open(&Options::new()).unwrap().find("w").unwrap()).unwrap_err();
                assert_eq!(
                    (error.kind(), error.tensor()),
                    (ErrorKind::Checksum, Some("w")),
                    "{error}"
                );
            }
            let (rescued, out) =
                (open(&Options::new().checksums(false)).unwrap(), folder.path().join("out.index"));
            assert_eq!(rescued.tensor("w").unwrap().to_vec::<f32>().unwrap()[2], 3.0);
            // A conversion would put a good checksum on the damage.
            assert_eq!(convert(&rescued, &out).unwrap_err().kind(), ErrorKind::Checksum);
            assert!(!out.exists());
        }
    }
}

#[test]
fn workers_sum_only_their_own_shards_and_the_sums_join() {
    for files in &files_with_checksums()[..2] {
        for (axis, count) in [(0, 2), (0, 5), (1, 3), (0, ROWS + 1)] {
            for (files, is_sound) in [(files.clone(), true), (damage(files.clone()), false)] {
                let mut sums = Vec::new();
                for number in 0..count {
                    let server = std::sync::Arc::new(Server::default());
                    let model = server.open(&files, &Options::new()).unwrap();
                    let shard = Selection::from(model.find("w").unwrap())
                        .shard(axis, number, count)
                        .unwrap();
                    let (_, bytes) = server
                        .cost(|| sums.extend(Loader::new().load_share([&shard], &()).unwrap().1));
                    assert!(axis == 1 || bytes == shard.bytes(), "{bytes} bytes for {shard:?}");
                }
                let server = std::sync::Arc::new(Server::default());
                let model = server.open(&files, &Options::new()).unwrap();
                let mut outcome = Ok(());
                assert!(server.cost(|| outcome = model.check_sums(sums.clone())).1 <= 128);
                let error = outcome.err().map(|it| (it.kind(), it.tensor().map(String::from)));
                assert_eq!(error, (!is_sound).then(|| (ErrorKind::Checksum, Some("w".into()))));
                // Without one worker's sum, the tensor is read again.
                assert_eq!(model.check_sums(sums[1..].to_vec()).is_ok(), is_sound);
            }
        }
    }
}

#[test]
fn shards_are_those_of_array_split() {
    let model = Model::from_bytes(safetensors("[7]", &stored((0..7).map(|i| i as f32)))).unwrap();
    let whole = Selection::from(model.find("w").unwrap());
    let shard = |number| {
        whole.shard(0, number, 3).unwrap().shared().unwrap().tensor().to_vec::<f32>().unwrap()
    };
    assert_eq!([0, 1, 2].map(shard), [&[0.0, 1.0, 2.0][..], &[3.0, 4.0], &[5.0, 6.0]]);
    assert!(whole.shard(1, 2, 3).unwrap().len() == 7 && whole.shard(0, 3, 3).is_err());
}

#[test]
fn a_cast_refuses_to_overflow_but_keeps_a_mask() {
    let open = |values: [f32; 3]| {
        Model::from_bytes(safetensors("[3]", &stored(values.into_iter()))).unwrap()
    };
    let (masked, large) = (open([f32::MIN, f32::INFINITY, 1.0]), open([1.0, 65_520.0, 2.0]));
    let mut halves = [f16::ZERO; 3];
    masked.find("w").unwrap().convert_to(&mut halves).unwrap();
    assert_eq!(halves, [f16::MIN, f16::INFINITY, f16::ONE]);

    let (w, loader) = (large.find("w").unwrap(), Loader::new().dtype(DType::F16).unwrap());
    for error in [w.convert_to(&mut halves).unwrap_err(), loader.load([w], &()).unwrap_err()] {
        assert_eq!((error.remedy(), error.tensor()), (Some(Remedy::AllowLoss), Some("w")));
    }
    let mut load = Load::new().allow_loss(true);
    load.convert(w, &mut halves).and_then(|()| load.run()).unwrap();
    let loaded = loader.allow_loss(true).load([w], &()).unwrap().remove(0).values;
    assert!(
        halves[1].is_infinite() && matches!(loaded, Values::Numbers(it) if it[2..4] == [0, 0x7c])
    );
}

#[test]
fn check_work_bounds_the_shape_of_a_damaged_or_partial_tensor() {
    let model = Model::from_bytes(safetensors("[4194304,4194304]", &[0; 16])).unwrap();
    assert!(model.check_work(model.entries(), Pass::Expanded).unwrap_err().is_damage());
    model.check_work(model.entries(), Pass::Stored).unwrap();

    let index = tensorwire_testing::checkpoint::partitioned(1 << 44, &[(0, 2)]);
    let model = tensorwire_testing::checkpoint::files(index, [0; 2]).open(&Options::new()).unwrap();
    let error = model.check_work(model.entries(), Pass::Expanded).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Work));
}

#[test]
fn an_archive_keeps_the_callers_limits() {
    let options = Options::new().limits(Limits::new().with(Limit::Expansion, 1024));
    let zip = |data: &[u8]| {
        Zip::default().add("w.safetensors", &safetensors("[4096]", data), true).finish()
    };
    let error = options.load(zip(&[0; 4 * LEN])).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Limit(Limit::Expansion));
}

#[test]
fn a_copy_from_a_model_that_is_mapped_for_views_notices_that_its_file_has_shrunk() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("w.safetensors");
    fs::write(&path, safetensors("[4096]", &counting())).unwrap();
    // SAFETY: no view is used after the file has changed.
    #[expect(unsafe_code)]
    let model = Model::open(unsafe { Input::from(&path).mapped_for_views() }).unwrap();
    let w = Selection::from(model.find("w").unwrap());
    assert_eq!(w.view().unwrap().unwrap().tensor().plain_bytes().unwrap(), counting());
    fs::File::options().write(true).open(&path).unwrap().set_len(100).unwrap();
    assert_eq!(w.load().unwrap_err().kind(), ErrorKind::Io);
    let by_range = Model::open(tensorwire_testing::testdata::path("mlp")).unwrap();
    assert!(Selection::from(by_range.find("hidden/kernel").unwrap()).view().unwrap().is_none());
}

#[test]
fn an_onnx_model_that_is_cut_after_its_graph_is_not_sound() {
    use tensorwire::jobs::{Filter, verify};
    use tensorwire_testing::wire::message;

    let cut =
        message().int(1, 8).bytes(2, "tool").bytes(7, message().bytes(4, "Relu").inside(&[1]));
    let whole = cut.clone().bytes(8, message().int(2, 17));
    for (bytes, is_sound) in [(whole, true), (cut, false)] {
        let model = Model::from_bytes(bytes).unwrap();
        let all = Filter::new().select(&model).unwrap();
        let report = verify::check(&model, all, false, &(), |_| Ok::<(), tensorwire::Error>(()));
        assert_eq!(report.unwrap().verdict == verify::Verdict::Sound, is_sound);
    }
}
