//! Shuffling, shares and resuming, over counts of files, records, ranks and workers.

use proptest::prelude::*;
use tensorwire::dataset::{Batches, Epoch, RecordFiles, State};
use tensorwire::tf::{ExampleParser, FeatureSpec};
use tensorwire::{DType, ErrorKind, Limit, Limits};
use tensorwire_testing::dataset::{gzip, id_parser, in_memory, next_ids, numbered};
use tensorwire_testing::records::file_of;

use crate::check;

#[derive(Debug)]
struct Case {
    /// The number of records of each file, and whether it is compressed.
    files: Vec<(i64, bool)>,
    ranks: u64,
    workers: u64,
    batch_size: u64,
    seed: Option<u64>,
}

fn cases() -> impl Strategy<Value = Case> {
    let count = prop_oneof![8 => 0..12i64, 1 => 60..140i64];
    let files = prop::collection::vec((count, prop::bool::weighted(0.15)), 0..7);
    (files, 1..5u64, 1..4u64, 1..9u64, any::<Option<u64>>()).prop_map(
        |(files, ranks, workers, batch_size, seed)| Case {
            files,
            ranks,
            workers,
            batch_size,
            seed,
        },
    )
}

/// The ids count through all files. A few records are large enough to be left in their file.
fn files_of(counts: &[(i64, bool)]) -> RecordFiles {
    let mut ids = 0..;
    in_memory(counts.iter().map(|&(count, is_compressed)| {
        let record = |id: i64| numbered(id, if id % 17 == 3 { 33_000 } else { id as usize % 5 });
        let file = file_of(&Vec::from_iter(ids.by_ref().take(count as usize).map(record)));
        if is_compressed { gzip(&file) } else { file }
    }))
}

impl Case {
    fn len(&self) -> i64 {
        self.files.iter().map(|&(count, _)| count).sum()
    }

    fn epoch(&self, rank: u64, worker: u64) -> Epoch {
        let epoch = Epoch::new(self.batch_size).shuffle_buffer(5).threads(2);
        self.seed
            .into_iter()
            .fold(epoch, Epoch::shuffle)
            .rank(rank, self.ranks)
            .worker(worker, self.workers)
    }

    /// The batches of each rank.
    fn run(&self, change: impl Fn(Epoch) -> Epoch) -> Vec<Vec<Vec<i64>>> {
        let files = files_of(&self.files);
        let of_worker = |rank, worker| ids(change(self.epoch(rank, worker)), &files);
        Vec::from_iter(
            (0..self.ranks)
                .map(|rank| (0..self.workers).flat_map(|it| of_worker(rank, it)).collect()),
        )
    }
}

fn rest(mut batches: Batches) -> Vec<Vec<i64>> {
    std::iter::from_fn(|| next_ids(&mut batches)).map(|batch| batch.unwrap().0).collect()
}

fn ids(epoch: Epoch, files: &RecordFiles) -> Vec<Vec<i64>> {
    rest(epoch.start(files.clone(), id_parser()).unwrap())
}

fn sorted(mut ids: Vec<i64>) -> Vec<i64> {
    ids.sort_unstable();
    ids
}

#[test]
fn ranks_and_workers_see_each_record_once() {
    check(150, cases(), |case| {
        let ranks = case.run(|epoch| epoch);
        assert!(ranks.concat().iter().all(|it| (1..=case.batch_size as usize).contains(&it.len())));
        assert_eq!(sorted(ranks.concat().concat()), Vec::from_iter(0..case.len()), "{case:?}");
    });
}

#[test]
fn equal_batches_leave_out_fewer_records_than_ranks_and_repeat_none() {
    check(150, (cases(), any::<bool>()), |(case, drops)| {
        let ranks = case.run(|epoch| epoch.equal_batches(true).drop_remainder(drops));
        let each = case.len() as u64 / case.ranks;
        let mut sizes = vec![case.batch_size; (each / case.batch_size) as usize];
        sizes.extend(Some(each % case.batch_size).filter(|&last| last > 0 && !drops));
        for batches in &ranks {
            assert_eq!(Vec::from_iter(batches.iter().map(|it| it.len() as u64)), sizes, "{case:?}");
        }
        assert!(sorted(ranks.concat().concat()).windows(2).all(|two| two[0] < two[1]), "{case:?}");
    });
}

#[test]
fn a_state_gives_the_very_next_batch() {
    check(120, (cases(), any::<bool>(), 0..12u64), |(case, is_equal, share)| {
        let epoch = case.epoch(share % case.ranks, share % case.workers).equal_batches(is_equal);
        let files = files_of(&case.files);
        let (all, mut batches) =
            (ids(epoch, &files), epoch.start(files.clone(), id_parser()).unwrap());
        for done in 0..=all.len().min(12) {
            let json = serde_json::to_string(&batches.state().unwrap()).unwrap();
            let state = serde_json::from_str(&json).unwrap();
            // Each goes on from the one before, so a resumed iterator's own state is tried too.
            batches = epoch.threads(1).resume(files.clone(), id_parser(), &state).unwrap();
            assert_eq!(
                next_ids(&mut batches).map(|it| it.unwrap().0).as_ref(),
                all.get(done),
                "{case:?}"
            );
        }
        assert_eq!(rest(batches), all.get(13..).unwrap_or_default(), "{case:?}");
    });
}

#[test]
fn unshuffled_shares_are_whole_files_where_there_are_enough() {
    let files = files_of(&[(2, false), (1, true), (3, false), (1, false), (2, false)]);
    assert_eq!(ids(Epoch::new(9), &files), [Vec::from_iter(0..9)]);
    assert_eq!(ids(Epoch::new(9).rank(1, 2), &files), [[2, 6]]);
    assert_eq!(ids(Epoch::new(9).rank(0, 2).worker(0, 2), &files), [[0, 1, 7, 8]]);
}

#[test]
fn a_shuffle_mixes_all_records_however_the_files_divide_them() {
    let shuffled =
        |counts: &[_], seed| ids(Epoch::new(64).shuffle(seed), &files_of(counts)).concat();
    let order = shuffled(&[(1000, false)], 1);
    assert_eq!(order, shuffled(&[(1, false), (0, false), (999, false)], 1));
    assert_ne!(order, shuffled(&[(1000, false)], 2));
    // Two random places lie a third of the length apart on average.
    let moved: i64 = (0..).zip(&order).map(|(at, id): (i64, _)| (at - id).abs()).sum();
    assert!((300..370).contains(&(moved / 1000)), "{moved}");

    let order = shuffled(&[(40, true); 8], 1);
    assert!(
        !order.is_sorted() && order.chunks(40).all(|it| it.iter().any(|id| id / 40 != it[0] / 40))
    );
}

#[test]
fn a_state_of_other_files_or_settings_is_refused() {
    let (files, epoch) = (files_of(&[(4, false), (4, true)]), Epoch::new(2).shuffle(1));
    let state = epoch.start(files.clone(), id_parser()).unwrap().state().unwrap();
    let refusal = |epoch: Epoch, files: &RecordFiles, parser, state: &State| {
        epoch.resume(files.clone(), parser, state).unwrap_err().to_string()
    };
    for (other, name) in [
        (Epoch::new(3).shuffle(1), "batch_size"),
        (epoch.shuffle(2), "shuffle is 1, not 2"),
        (epoch.shuffle_buffer(9), "shuffle_buffer"),
        (epoch.rank(0, 2), "shard"),
        (epoch.worker(1, 2), "worker"),
        (epoch.equal_batches(true), "equal_batches"),
        (epoch.drop_remainder(true), "drop_remainder"),
    ] {
        assert!(refusal(other, &files, id_parser(), &state).contains(name), "{name}");
    }
    let same_sizes = in_memory([file_of(&[3, 1, 2, 0].map(|id| numbered(id, 0)))]);
    let in_order = in_memory([file_of(&[0, 1, 2, 3].map(|id| numbered(id, 0)))]);
    let of_those = epoch.start(in_order, id_parser()).unwrap().state().unwrap();
    assert!(refusal(epoch, &same_sizes, id_parser(), &of_those).contains("its files"));
    let ragged = ExampleParser::new([FeatureSpec::ragged("id", DType::I64)]).unwrap();
    assert!(refusal(epoch, &files, ragged, &state).contains("its features"));
}

#[test]
fn compressed_records_are_held_only_within_the_memory_limit() {
    let file = file_of(&Vec::from_iter((0..50).map(|id| numbered(id, 1000))));
    let limits = Limits::new().with(Limit::Memory, 10_000);
    let [plain, compressed] = [file.clone(), gzip(&file)].map(|it| in_memory([it]).limits(limits));
    assert_eq!(ids(Epoch::new(50), &plain).len(), 1);
    assert_eq!(sorted(ids(Epoch::new(3).shuffle(1), &compressed).concat()), Vec::from_iter(0..50));
    for epoch in [Epoch::new(50), Epoch::new(50).shuffle(1)] {
        let error =
            epoch.start(compressed.clone(), id_parser()).unwrap().next().unwrap().unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Limit(Limit::Memory));
    }
}
