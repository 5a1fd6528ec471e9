//! What `audit` and `verify` share: an answer for each model, and one for them all.

use std::io::Write;
use std::path::{Path, PathBuf};

use console::style;
use tensorwire::without_secrets;

use crate::Answer;
use crate::error::{Error, Result};
use crate::ui::text::{self, Plural, Safe};
use crate::ui::{json, terminal};

pub trait Check {
    /// What each [`Answer`] is called.
    const WORDS: [&str; 3];
    /// The answer that outweighs the others among several models.
    const WORST: Answer;

    fn write_text(&self, path: &Path, out: &mut impl Write) -> Result<Answer>;

    fn write_json(&self, path: &Path, object: &mut json::Object<impl Write>) -> Result<Answer>;

    /// The answer for a model that cannot be checked at all.
    fn answer_despite(_: &Error) -> Answer {
        Answer::Unknown
    }

    /// Checks one model. An error ends the command, unless it answers the question.
    fn run_one(&self, path: &Path, as_json: bool) -> Result<Answer> {
        let is_answer = |error: &Error| Self::answer_despite(error) == Answer::No;
        let mut out = terminal::stdout_until_closed();
        if as_json {
            let mut object = json::Object::new(out);
            let answer = match self.write_json(path, &mut object) {
                Err(error) if is_answer(&error) => object.fail(&error).map(|()| Answer::No)?,
                result => result?,
            };
            return Ok(object.finish().map(|()| answer)?);
        }
        let answer = match self.write_text(path, &mut out) {
            Err(error) if is_answer(&error) => {
                terminal::error(error);
                Answer::No
            }
            result => result?,
        };
        Ok(out.flush().map(|()| answer)?)
    }

    /// Each of `models` comes with its error, if it is known not to open. Only a failure to write
    /// ends the command.
    fn run_several(
        &self,
        models: impl Iterator<Item = (PathBuf, Result<()>)>,
        as_json: bool,
    ) -> Result<Answer> {
        let worst = |all: &[Answer]| {
            all.iter().copied().max_by_key(|&it| (it == Self::WORST, it)).unwrap_or(Answer::Unknown)
        };
        let (out, mut answers) = (&mut terminal::stdout_until_closed(), Vec::new());
        if as_json {
            let mut object = json::Object::new(out);
            object.list("models")?;
            for (path, found) in models {
                let mut model = object.object_item()?;
                model.field("path", without_secrets(&path).to_string_lossy())?;
                answers.push(match found.and_then(|()| self.write_json(&path, &mut model)) {
                    result @ (Ok(_) | Err(Error::Write(_))) => result?,
                    Err(error) => model.fail(&error).map(|()| Self::answer_despite(&error))?,
                });
                model.finish()?;
            }
            object.field("ok", worst(&answers) == Answer::Fine)?;
            return Ok(object.finish().map(|()| worst(&answers))?);
        }
        for (path, found) in models {
            writeln!(out, "{}", style(Safe(&without_secrets(&path).to_string_lossy())).bold())?;
            // The heading comes before any message about the model.
            out.flush()?;
            answers.push(match found.and_then(|()| self.write_text(&path, out)) {
                result @ (Ok(_) | Err(Error::Write(_))) => result?,
                Err(error) => {
                    let answer = Self::answer_despite(&error);
                    writeln!(out, "{}: {}", answer.word(Self::WORDS), Safe(&text::message(error)))?;
                    answer
                }
            });
            writeln!(out)?;
        }
        let total = Plural(answers.len() as u64, "model");
        write!(out, "{}: {total}", worst(&answers).word(Self::WORDS))?;
        let count = |wanted| answers.iter().filter(|&&answer| answer == wanted).count() as u64;
        let problems =
            [Answer::No, Answer::Unknown].map(|it| (count(it), Self::WORDS[it as usize]));
        text::print_counts(out, problems)?;
        Ok(out.flush().map(|()| worst(&answers))?)
    }
}
