//! Reading by range, and the calls that loaders make.

mod calls;
mod cost;
mod load;
mod partitions;
#[cfg(unix)]
mod replaced;

use std::sync::Arc;

use tensorwire::{Model, Options};
use tensorwire_testing::checkpoint::{self, index, row, summed_entry};
use tensorwire_testing::files::Files;
use tensorwire_testing::ranged;
use tensorwire_testing::sources::Server;
use tensorwire_testing::testdata::{cases, path};
use tensorwire_testing::wire::tf::DT_FLOAT;

/// `len` floats that count up from `first`, as they are stored.
fn counting(first: usize, len: usize) -> Vec<u8> {
    (first..first + len).flat_map(|i| (i as f32).to_le_bytes()).collect()
}

/// A checkpoint of floats `w00`, `w01`, … that count up through all of them.
fn checkpoint_of(shapes: &[[i64; 2]]) -> Files {
    let mut data = Vec::new();
    let variable = |(i, shape): (usize, &[i64; 2])| {
        let values = counting(data.len() / 4, (shape[0] * shape[1]) as usize);
        let entry = summed_entry(DT_FLOAT, shape, data.len() as i64, &values);
        data.extend(values);
        row(0, format!("w{i:02}"), &entry)
    };
    let rows: Vec<_> = shapes.iter().enumerate().map(variable).collect();
    checkpoint::files(index(rows), data)
}

fn serve(files: &Files, options: &Options) -> (Arc<Server>, Model) {
    let server = Arc::new(Server::default());
    let model = server.open(files, options).unwrap();
    (server, model)
}

#[test]
fn files_opened_by_range_match_the_references() {
    cases().for_each(|case| case.check(case.options().open(path(case.name))));
}

#[test]
fn slices_casts_and_loads_of_every_file_agree_however_its_source_behaves() {
    for (case, seed) in cases().flat_map(|case| [0, 1, 2].map(|seed| (case.name, seed))) {
        let case = tensorwire_testing::testdata::case(case);
        ranged::check(&case.files(), &case.options().checksums(seed != 1), seed);
    }
}
