//! The options, from the caller and from the environment.

use std::time::Duration;
use std::{env, str::FromStr};

use url::Url;

use crate::fault::{Fault, Result};
use crate::location::Location;

/// All that the caller gave.
pub struct Config {
    pub location: Location,
    pub settings: Settings,
}

pub struct Settings {
    pub range_size: u64,
    pub concurrency: usize,
    pub retries: usize,
    /// How long a server may be silent.
    pub timeout: Duration,
    pub instance_metadata: bool,
    /// The options that only one kind of store has.
    store_options: Vec<(String, String)>,
}

impl Settings {
    /// An option that is not given is read from a variable such as `TENSORWIRE_TIMEOUT`.
    pub fn new(mut options: Vec<(String, String)>) -> Result<Self> {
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
            store_options: options,
        })
    }

    /// A bucket's options: first those from variables with these prefixes, then the caller's.
    pub fn bucket_options<K: FromStr>(&self, prefixes: &[&str]) -> Result<[Vec<(K, String)>; 2]> {
        let variables = env::vars_os()
            .filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()))
            .filter(|(name, value)| {
                prefixes.iter().any(|it| name.starts_with(it)) && !value.trim().is_empty()
            });
        let of_environment = variables.filter_map(|(name, value)| {
            let key = name.to_ascii_lowercase().parse().ok()?;
            Some(checked(&name, &value).map(|value| (key, value)))
        });
        let given = self.store_options.iter().map(|(name, value)| {
            Ok((name.parse().map_err(|_| unknown(name))?, checked(name, value)?))
        });
        Ok([of_environment.collect::<Result<_>>()?, given.collect::<Result<_>>()?])
    }

    /// Fails if the caller gave the store any option but these.
    pub fn allow_only(&self, keys: &[&str]) -> Result<()> {
        let other = self.store_options.iter().find(|(name, _)| !keys.contains(&name.as_str()));
        other.map_or(Ok(()), |(name, _)| Err(unknown(name)))
    }

    /// The store's option `key`, or else the environment's `variable`. An empty value is none.
    pub fn option(&self, key: &str, variable: Option<&str>) -> Result<Option<String>> {
        let given = self.store_options.iter().rfind(|(name, _)| name == key).cloned();
        let found = given.or_else(|| Some((variable?.into(), env::var(variable?).ok()?)));
        let found = found.filter(|(_, value)| !value.trim().is_empty());
        found.map(|(name, value)| checked(&name, &value)).transpose()
    }
}

/// Trims `value`, since one that was read from a file often ends in a newline. Refuses one that
/// cannot go into a URL or a header, on which `object_store` would panic.
fn checked(name: &str, value: &str) -> Result<String> {
    let (key, value) = (name.to_ascii_lowercase(), value.trim());
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
    let has_only =
        |others: &str| value.chars().all(|c| c.is_ascii_alphanumeric() || others.contains(c));
    let wanted = match () {
        () if ends_in(&["endpoint", "url", "url_s3", "url_sts", "full_uri"])
            && !key.ends_with("fabric_endpoint") =>
        {
            let is_web =
                Url::parse(value).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            (!is_web || !has_only("-._~:/[]%")).then_some("an http or https URL, with no query")
        }
        () if ends_in(&["region", "account_name"]) => (!has_only("-._")).then_some("a plain name"),
        () if ends_in(&["key_id", "token"]) => {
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
