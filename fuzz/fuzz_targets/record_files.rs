//! Files of records in a real folder: found by a pattern, compressed, shared, and written again.

#![no_main]

use tensorwire::dataset::{Epoch, RecordFiles, write_examples};
use tensorwire::tf::{Batch, ExampleParser, FeatureSpec};
use tensorwire::{DType, Error, Format, Limit, Limits, Result};
use tensorwire_testing::{agree, dataset};

fn read(epoch: Epoch, files: &RecordFiles, parser: &ExampleParser) -> Result<Vec<Batch>> {
    epoch.start(files.clone(), parser.clone())?.collect::<Result<_>>().inspect_err(agree::error)
}

fn count(batches: &[Batch]) -> usize {
    batches.iter().map(|batch| batch.len).sum()
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (mut rng, folder) = (tensorwire_fuzz::choices(input), tempfile::tempdir().unwrap());
    let plain = &tensorwire_fuzz::files(input, Some(Format::TfRecord)).0[0].1;
    let is_compressed = rng.u8(..3) == 0;
    let bytes = if is_compressed { dataset::gzip(plain) } else { plain.clone() };
    std::fs::create_dir(folder.path().join("part")).unwrap();
    for number in 0..rng.u8(1..4) {
        std::fs::write(folder.path().join(format!("part/{number}.rec")), &bytes).unwrap();
    }
    let patterns = ["part/*.rec", "p?rt/[0-9].r[!x]c", "*/\\0.*", "part", "part/[", "x*"];
    let pattern = folder.path().join(patterns[rng.usize(..10) % patterns.len()]);
    let Ok(files) = RecordFiles::new([pattern]).inspect_err(agree::error) else { return };
    let files = files.limits(Limits::new().with(Limit::Memory, 1 << 20));
    let specs = [("ids", DType::I64), ("weights", DType::F32), ("tags", DType::String)];
    let parser = ExampleParser::new(specs.map(|(name, it)| FeatureSpec::ragged(name, it))).unwrap();
    let epoch = Epoch::new(rng.u64(1..5)).threads(rng.usize(1..3));
    let Ok(all) = read(epoch, &files, &parser) else { return };

    let (ranks, is_equal) = (rng.u64(1..4), rng.u8(..4) == 0);
    let shuffled = if rng.bool() { epoch.shuffle(rng.u64(..)).shuffle_buffer(3) } else { epoch };
    let share = |rank| read(shuffled.rank(rank, ranks).equal_batches(is_equal), &files, &parser);
    let shares = Vec::from_iter((0..ranks).map(|rank| share(rank).unwrap()));
    match is_equal {
        true => assert!(shares.iter().all(|share| share.len() == shares[0].len())),
        false => assert_eq!(count(&shares.concat()), count(&all)),
    }

    let out = folder.path().join("out");
    write_examples::<Error>(&out, rng.bool(), |out| {
        all.iter().try_for_each(|it| out.write(&parser, it))
    })
    .unwrap();
    let one_by_one = |files| format!("{:?}", read(Epoch::new(1), files, &parser).unwrap());
    assert_eq!(one_by_one(&RecordFiles::new([out]).unwrap()), one_by_one(&files));
});
