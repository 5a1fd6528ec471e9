"""SavedModels that need more, or less, than their variables. TensorFlow loads each."""

import shutil
from pathlib import Path

import tensorflow as tf

v1 = tf.compat.v1


def write_warm_started(folder: Path, scratch: Path, words: str) -> None:
    """Beside its saver's, the graph has a RestoreV2 for keys that the checkpoint does not have."""
    with tf.Graph().as_default(), v1.Session() as session:
        session.run(v1.get_variable("old/bias", [2]).initializer)
        v1.train.Saver().save(session, str(scratch / "start"))
    with tf.Graph().as_default(), v1.Session() as session:
        v1.get_variable("new/bias", [2], use_resource=False)
        partitioner = v1.fixed_size_partitioner(2)
        v1.get_variable("table", [4, 2], None, v1.zeros_initializer(), partitioner=partitioner)
        v1.train.init_from_checkpoint(str(scratch / "start"), {"old/": "new/"})
        session.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            assets_collection=[tf.constant(words)],
            strip_default_attrs=True,
            saver=v1.train.Saver(),
        )
        builder.save()


def write_local_only(folder: Path) -> None:
    with tf.Graph().as_default(), v1.Session() as session:
        v1.Variable(0, collections=[v1.GraphKeys.LOCAL_VARIABLES])
        builder = v1.saved_model.Builder(str(folder))
        builder.add_meta_graph_and_variables(session, ["serve"])
        builder.save()


def write_asset_only(folder: Path, words: str) -> None:
    module = tf.Module()
    module.words = tf.saved_model.Asset(words)
    tf.saved_model.save(module, str(folder))
    (folder / "fingerprint.pb").unlink()


def write(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    # A relative name, since the graphs record it.
    scratch = Path("scratch")
    scratch.mkdir()
    words = scratch / "words.txt"
    words.write_text("one\ntwo\n")
    write_warm_started(folder / "warm_started", scratch, str(words))
    write_local_only(folder / "local_only")
    write_asset_only(folder / "asset_only", str(words))
    shutil.rmtree(scratch)
    for model in folder.iterdir():
        tf.saved_model.load(str(model))
