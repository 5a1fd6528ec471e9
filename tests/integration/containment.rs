//! Shards and external data are regular files inside the allowed folders.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::{TempDir, tempdir};
use tensorwire::ErrorKind::{Forbidden, Io, UnknownFormat};
use tensorwire::{Model, Options};
use tensorwire_testing::map;
use tensorwire_testing::testdata::case;

use crate::malformed::{Fault, fault};

const EXTERNAL: &str = "onnx/external.onnx";
const MODEL: &str = "model/external.onnx";
const DATA: &str = "model/external.onnx_data";

/// A temporary folder with a case in its subfolder `model`.
struct Site(TempDir);

impl Site {
    fn new(name: &str) -> Self {
        let site = Self(tempdir().unwrap());
        case(name).files().write(&site.path("model")).unwrap();
        site
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Moves a file or a folder, and leaves a relative link in its place.
    fn relink(self, from: &str, to: &str) -> Self {
        fs::create_dir_all(self.path(to).parent().unwrap()).unwrap();
        fs::rename(self.path(from), self.path(to)).unwrap();
        symlink("../".repeat(from.matches('/').count()) + to, self.path(from)).unwrap();
        self
    }

    fn replace(self, name: &str, make: impl FnOnce(&Path)) -> Self {
        fs::remove_file(self.path(name)).unwrap();
        make(&self.path(name));
        self
    }

    /// The tensor is refused in every way of reaching it, mapped or not.
    #[track_caller]
    fn check_refused(&self, tensor: &'static str, fault: Fault) {
        for model in [Model::read(self.path("model")), map(&Options::new(), self.path("model"))] {
            let model = model.unwrap();
            let entry = model.entry(tensor).unwrap();
            for result in
                [entry.layout().map(drop), entry.verify().map(drop), entry.tensor().map(drop)]
            {
                fault.of(tensor).check(result);
            }
        }
    }
}

fn make_fifo(path: &Path) {
    assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
}

#[test]
fn a_hugging_face_cache_opens_with_default_options() {
    let site = Site::new(EXTERNAL).relink(MODEL, "blobs/9f86d0").relink(DATA, "blobs/60303a");
    case(EXTERNAL).check(map(&Options::new(), site.path(MODEL)));

    let site = Site::new("mlp")
        .relink("model/ckpt-1500.index", "blobs/9f86d0")
        .relink("model/ckpt-1500.data-00000-of-00001", "blobs/60303a");
    case("mlp").check(Model::read(site.path("model/ckpt-1500")));
}

const SNAPSHOT: &str = "hub/models--owner--name/snapshots/5c38ec";
const OWN_BLOBS: &str = "hub/models--owner--name/blobs";
const MARKER: &str = "hub/blobs/.huggingface-shared-blobs";

/// A marked cache, in which `model` leads to a snapshot whose two files lead to these places.
fn cache(snapshot: &str, model: &str, data: &str) -> Site {
    let site = Site::new(EXTERNAL).relink("model", snapshot);
    let site = site.relink(&format!("{snapshot}/external.onnx"), model);
    let site = site.relink(&format!("{snapshot}/external.onnx_data"), data);
    fs::create_dir_all(site.path("hub/blobs")).unwrap();
    fs::write(site.path(MARKER), "1\n").unwrap();
    site
}

#[test]
fn either_file_may_be_in_the_shared_store_of_a_hugging_face_cache() {
    for model in [&format!("{OWN_BLOBS}/9f86d0"), "hub/blobs/9f/9f86d0"] {
        for data in [&format!("{OWN_BLOBS}/60303a"), "hub/blobs/60/60303a"] {
            case(EXTERNAL).check(Model::read(cache(SNAPSHOT, model, data).path(MODEL)));
        }
    }
    let links_into_the_cache = cache("project", "hub/blobs/9f/9f86d0", "hub/blobs/60/60303a");
    case(EXTERNAL).check(Model::read(links_into_the_cache.path(MODEL)));
}

#[test]
fn a_marker_opens_only_the_blobs_beside_it_and_only_to_models_in_that_cache() {
    let (own, outside) = (format!("{OWN_BLOBS}/9f86d0"), fault(Forbidden, "leads out"));
    for data in [
        "hub/token",
        "hub/blobs/60/60303a.refs",
        "hub/blobs/keys/60303a",
        "hub/models--owner--private/blobs/60303a",
        "other/blobs/60/60303a",
    ] {
        cache(SNAPSHOT, &own, data).check_refused("weight", outside);
    }
    let shared = "hub/blobs/60/60303a";
    cache("hub/download", "hub/download/9f86d0", shared).check_refused("weight", outside);

    let unmarked = cache(SNAPSHOT, &own, shared).replace(MARKER, |_| ());
    unmarked.check_refused("weight", outside);
    // The store itself is a link to somebody's files.
    cache(SNAPSHOT, &own, shared)
        .relink("hub/blobs", "home/blobs")
        .check_refused("weight", outside);
}

#[test]
fn a_marker_in_the_models_own_folder_widens_nothing() {
    let site = Site::new(EXTERNAL).relink(DATA, "secrets/60/60303a");
    symlink("../secrets", site.path("model/blobs")).unwrap();
    fs::write(site.path("model/.huggingface-shared-blobs"), "1\n").unwrap();
    site.check_refused("weight", fault(Forbidden, "leads out"));
}

#[test]
fn neither_a_state_file_nor_a_search_follows_a_link_out_of_the_folder() {
    let site = Site::new("mlp");
    fs::create_dir(site.path("run")).unwrap();
    symlink("../model", site.path("run/best")).unwrap();
    fault(UnknownFormat, "best (a link that leads out").check(Model::read(site.path("run")));
    fs::write(site.path("run/checkpoint"), "model_checkpoint_path: 'best/ckpt-1500'").unwrap();
    fault(Forbidden, "leads out").check(Model::read(site.path("run")));
    fs::write(site.path("run/checkpoint"), "model_checkpoint_path: '../model/ckpt-1500'").unwrap();
    fault(Io, "not there").check(Model::read(site.path("run")));
}

#[test]
fn a_link_that_stays_inside_is_followed() {
    let site = Site::new(EXTERNAL).relink(DATA, "model/weights/data");
    case(EXTERNAL).check(Model::read(site.path(MODEL)));
}

#[test]
fn the_folder_itself_may_be_a_link() {
    let site = Site::new(EXTERNAL).relink("model", "disk/models");
    case(EXTERNAL).check(Model::read(site.path(MODEL)));
}

#[test]
fn a_link_that_leads_outside_is_refused_unless_its_folder_is_allowed() {
    // The name of the other folder starts with that of the model's.
    let site = Site::new(EXTERNAL).relink(DATA, "model-secrets/data");
    site.check_refused("weight", fault(Forbidden, "leads out"));
    let allowing = Options::new().allow_folder(site.path("model-secrets"));
    case(EXTERNAL).check(allowing.read(site.path(MODEL)));
}

#[test]
fn a_shard_that_leads_outside_is_refused() {
    let site = Site::new("checkpoints/dtypes").relink("model/dtypes.data-00000-of-00001", "secret");
    site.check_refused("float32", fault(Forbidden, "leads out"));
}

#[test]
fn a_folder_of_variables_that_leads_outside_is_refused() {
    let site = Site::new("tf/saved_model").relink("model/variables", "elsewhere");
    fault(Forbidden, "leads out").check(Model::read(site.path("model")));
}

#[test]
fn a_fifo_for_external_data_does_not_block() {
    Site::new(EXTERNAL).replace(DATA, make_fifo).check_refused("weight", fault(Forbidden, "pipe"));
}

#[test]
fn a_fifo_for_the_model_or_the_state_file_does_not_block() {
    let site = Site::new(EXTERNAL).replace(MODEL, make_fifo);
    fault(Forbidden, "pipe").check(Model::read(site.path(MODEL)));
    fs::remove_file(site.path(MODEL)).unwrap();
    make_fifo(&site.path("model/checkpoint"));
    fault(Forbidden, "pipe").check(Model::read(site.path("model")));
}

#[test]
fn a_folder_for_external_data_is_refused() {
    let site = Site::new(EXTERNAL).replace(DATA, |path| fs::create_dir(path).unwrap());
    site.check_refused("weight", fault(Forbidden, "folder"));
}

#[test]
fn a_git_lfs_pointer_does_not_pass_for_external_data() {
    let (version, object) =
        ("version https://git-lfs.github.com/spec/v1\n", format!("oid sha256:{:064}\nsize 9\n", 0));
    let plain = format!("{version}{object}");
    let merged = format!("{version}<<<<<<< HEAD\n{object}=======\n{object}>>>>>>> größer\n");
    let damaged = [version.into(), plain.replace("size 9\n", ""), format!("{plain}\0\0\0\0")];
    for pointer in damaged.into_iter().chain([plain.replace('\n', "\r\n"), plain, merged]) {
        let site = Site::new(EXTERNAL).replace(DATA, |path| fs::write(path, pointer).unwrap());
        site.check_refused("weight", fault(UnknownFormat, "Git LFS"));
    }
}
