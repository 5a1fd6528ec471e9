//! Shards and external data are regular files inside the allowed folders.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::{TempDir, tempdir};
use tensorwire::ErrorKind::{Forbidden, UnknownFormat};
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
    let pointer = format!("version https://git-lfs.github.com/spec/v1\noid sha256:{:064}\n", 0);
    let site = Site::new(EXTERNAL).replace(DATA, |path| fs::write(path, pointer).unwrap());
    site.check_refused("weight", fault(UnknownFormat, "Git LFS"));
}
