"""SavedModels with the file ops that ordinary exports have: savers, and a table from an asset."""

import shutil
from pathlib import Path
from typing import Any

import tensorflow as tf

v1 = tf.compat.v1


def table(vocabulary: Path) -> Any:
    index = tf.lookup.TextFileIndex
    initializer = tf.lookup.TextFileInitializer(
        str(vocabulary), tf.string, index.WHOLE_LINE, tf.int64, index.LINE_NUMBER
    )
    return tf.lookup.StaticHashTable(initializer, -1)


def write_v1(folder: Path, vocabulary: Path) -> None:
    """Has two savers, of which the meta graph names one."""
    with tf.Graph().as_default(), v1.Session() as session:
        word = v1.placeholder(tf.string, [None], "word")
        offset = v1.get_variable("offset", initializer=tf.constant(1, tf.int64))
        number = table(vocabulary).lookup(word) + offset
        session.run(offset.initializer)
        v1.train.Saver()
        builder = v1.saved_model.Builder(str(folder))
        signature = v1.saved_model.predict_signature_def({"word": word}, {"number": number})
        builder.add_meta_graph_and_variables(
            session,
            ["serve"],
            {"serving_default": signature},
            assets_collection=v1.get_collection(v1.GraphKeys.ASSET_FILEPATHS),
            main_op=v1.tables_initializer(),
            strip_default_attrs=True,
        )
        builder.save()


def write_v2(folder: Path, vocabulary: Path) -> None:
    module = tf.Module()
    module.table = table(vocabulary)
    module.offset = tf.Variable(1, dtype=tf.int64, name="offset")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "word")], autograph=False)
    def serve(word: Any) -> Any:
        return {"number": module.table.lookup(word) + module.offset}

    tf.saved_model.save(module, str(folder), signatures=serve)
    (folder / "fingerprint.pb").unlink()


def write(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    vocabulary = folder / "words.txt"
    vocabulary.write_text("one\ntwo\n")
    write_v1(folder / "table_v1", vocabulary)
    write_v2(folder / "table", vocabulary)
    vocabulary.unlink()
