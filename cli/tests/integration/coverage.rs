//! A partitioned variable of which only some slices are stored, as TensorFlow saves some slots.

use serde_json::json;
use tensorwire_testing::checkpoint::{self, row, slice, slice_key, summed_entry};
use tensorwire_testing::wire::tf;

use crate::files::Folder;
use crate::run::{assert_has, run};

/// Writes a vector `w` of ten floats, with slices at 2, 4 and 8, and returns the prefix.
fn write(folder: &Folder, values: [[f32; 2]; 3], change: impl FnOnce(&mut Vec<u8>)) -> String {
    let starts = [2, 4, 8];
    let parts = values.map(|pair| pair.map(f32::to_le_bytes).concat());
    let part = |n: usize| {
        let entry = summed_entry(tf::DT_FLOAT, &[2], 8 * n as i64, &parts[n]);
        row(0, slice_key("w", starts[n], 2), &entry)
    };
    let whole = tf::tensor(tf::DT_FLOAT, &[10]).each(7, starts.map(|start| slice(start, 2)));
    folder.write("ckpt.index", &checkpoint::index((0..3).map(part).chain([row(0, "w", &whole)])));
    let mut shard = parts.concat();
    change(&mut shard);
    folder.write(checkpoint::SHARD, &shard);
    folder.path("ckpt")
}

const VALUES: [[f32; 2]; 3] = [[2.0, 3.0], [4.0, 5.0], [8.0, 9.0]];

#[test]
fn it_is_sound_and_its_coverage_is_told() {
    let folder = Folder::new();
    let prefix = &write(&folder, VALUES, |_| {});
    assert_has(&run(0, &["ls", prefix]).stdout, "60.0% stored");
    let listed = &run(0, &["ls", prefix, "--json", "--stats"]).json()["tensors"][0];
    assert_eq!((&listed["coverage"], &listed["stats"]["min"]), (&json!(6), &json!(2.0)));
    assert_has(&run(0, &["info", prefix]).stdout, "stored in part (60.0%)");
    let info = run(0, &["info", prefix, "--json"]).json();
    assert_eq!((&info["partial"]["elements"], &info["coverage"]), (&json!(10), &json!(6)));
    assert_has(&run(0, &["verify", prefix]).stdout, "partial: w: only 6 of its 10 elements");
    let report = run(0, &["verify", prefix, "--json", "--finite"]).json();
    assert_eq!(report["summary"]["partial"], 1);
    assert_eq!(report["problems"][0]["coverage"], 6);
}

#[test]
fn only_what_is_stored_can_be_read() {
    let folder = Folder::new();
    let prefix = &write(&folder, VALUES, |_| {});
    for (slice, values) in [("3:6", "[3. 4. 5.]"), (":7:-1", "[9. 8.]"), ("4", "4."), ("0:0", "[]")]
    {
        assert_has(&run(0, &["show", prefix, "--slice", slice]).stdout, &format!("\n{values}\n"));
    }
    for slice in [":", "1:3", "7"] {
        assert_has(&run(2, &["show", prefix, "--slice", slice]).stderr, "try --slice 2:4 or");
    }
    run(2, &["ls", prefix, "--digest"]);
    assert_has(&run(2, &["convert", prefix, &folder.path("out.npz")]).stderr, "--exclude");
}

#[test]
fn its_slices_are_still_checked() {
    let folder = Folder::new();
    let prefix = &write(&folder, VALUES, |shard| shard[23] ^= 1);
    run(1, &["verify", prefix]);
    assert_has(&run(2, &["show", prefix, "--slice", "8"]).stderr, "checksum");
    run(0, &["show", prefix, "--slice", "2:6"]);

    write(&folder, [[0.0; 2], [0.0, f32::NAN], [f32::NAN; 2]], |_| {});
    let report = run(0, &["verify", prefix, "--json"]).json();
    assert_eq!(report["problems"][0]["first_nan"], json!([5]));
}
