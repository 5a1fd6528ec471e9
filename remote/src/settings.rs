//! The options, from the caller and from the environment.

use std::time::Duration;
use std::{env, str::FromStr};

use url::Url;

use crate::fault::Fault;

pub struct Settings {
    pub range_size: u64,
    pub concurrency: usize,
    pub retries: usize,
    /// How long a server may be silent.
    pub timeout: Duration,
    pub instance_metadata: bool,
    /// The options for the store itself.
    others: Vec<(String, String)>,
}

impl Settings {
    /// Each of its own can also come from the environment, as `TENSORWIRE_TIMEOUT` does.
    pub fn new(mut options: Vec<(String, String)>) -> Result<Self, Fault> {
        options.iter_mut().for_each(|(key, _)| key.make_ascii_lowercase());
        let mut take = |key: &str, default: f64, least: f64| {
            let given = options.extract_if(.., |(it, _)| it == key).last().map(|(_, value)| value);
            let variable = || env::var(format!("TENSORWIRE_{}", key.to_ascii_uppercase())).ok();
            let number = match given.or_else(variable).map(|it| it.to_ascii_lowercase()).as_deref()
            {
                None => Some(default),
                Some("true") => Some(1.0),
                Some("false") => Some(0.0),
                Some(text) => text.parse().ok(),
            };
            let number = number.filter(|number| (least..=f64::from(1 << 30)).contains(number));
            number.ok_or_else(|| Fault::invalid(format!("the option {key} has no valid value")))
        };
        Ok(Self {
            range_size: take("range_size", f64::from(8 << 20), 1.0)? as u64,
            concurrency: take("concurrency", 16.0, 1.0)?.min(1024.0) as usize,
            retries: take("retries", 5.0, 0.0)? as usize,
            timeout: Duration::from_secs_f64(take("timeout", 15.0, 0.001)?),
            instance_metadata: take("instance_metadata", 0.0, 0.0)? != 0.0,
            others: options,
        })
    }

    /// A store's own options: those of the environment's variables with these prefixes, and the caller's.
    pub fn keyed<K: FromStr>(&self, prefixes: &[&str]) -> Result<[Vec<(K, String)>; 2], Fault> {
        let variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(name, value)| {
                prefixes.iter().any(|it| name.starts_with(it)) && !value.trim().is_empty()
            });
        let of_environment = variables.filter_map(|(name, value)| {
            let key = name.to_ascii_lowercase().parse().ok()?;
            Some(checked(&name, &value).map(|value| (key, value)))
        });
        let given = self.others.iter().map(|(name, value)| {
            Ok((name.parse().map_err(|_| unknown(name))?, checked(name, value)?))
        });
        Ok([of_environment.collect::<Result<_, _>>()?, given.collect::<Result<_, Fault>>()?])
    }

    /// The values of these options, if there are no others. Each may have a variable in its place.
    pub fn only<const N: usize>(
        &self,
        keys: [(&str, Option<&str>); N],
    ) -> Result<[Option<String>; N], Fault> {
        let mut values =
            keys.map(|(_, name)| name.and_then(|name| Some((name, env::var(name).ok()?))));
        for (name, value) in &self.others {
            let known =
                keys.iter().position(|(key, _)| key == name).ok_or_else(|| unknown(name))?;
            values[known] = Some((name, value.clone()));
        }
        let mut all = [const { None }; N];
        for (slot, value) in all.iter_mut().zip(values) {
            let value = value.filter(|(_, value)| !value.trim().is_empty());
            *slot = value.map(|(name, value)| checked(name, &value)).transpose()?;
        }
        Ok(all)
    }
}

/// `object_store` panics on what cannot go into a URL or a header. A value that was read from a
/// file often ends in a newline.
fn checked(name: &str, value: &str) -> Result<String, Fault> {
    let (key, value) = (name.to_ascii_lowercase(), value.trim());
    let is = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
    let has_only =
        |others: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
    let wanted = match () {
        () if is(&["endpoint", "url", "url_s3", "url_sts", "full_uri"])
            && !key.ends_with("fabric_endpoint") =>
        {
            let is_web =
                Url::parse(value).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            (!is_web || !has_only("-._~:/[]%")).then_some("an http or https URL, with no query")
        }
        () if is(&["region", "account_name"]) => (!has_only("-._")).then_some("a plain name"),
        () if is(&["key_id", "token"]) => {
            value.contains(|c: char| !c.is_ascii_graphic()).then_some("one word of ASCII")
        }
        () => None,
    };
    wanted
        .map_or(Ok(value.into()), |wanted| Err(Fault::invalid(format!("{name} must be {wanted}"))))
}

fn unknown(key: &str) -> Fault {
    Fault::invalid(format!("this kind of store has no option called {key}"))
}
