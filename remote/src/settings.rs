//! The options that hold for every kind of store.

use std::env;
use std::time::Duration;

use crate::fault::Fault;

pub struct Settings {
    pub range_size: u64,
    pub concurrency: usize,
    pub retries: usize,
    /// How long a server may be silent.
    pub timeout: Duration,
    pub instance_metadata: bool,
    /// The options for the store itself.
    pub others: Vec<(String, String)>,
}

impl Settings {
    /// Each of its own can also come from the environment, as `TENSORWIRE_TIMEOUT` does.
    pub fn new(mut options: Vec<(String, String)>) -> Result<Self, Fault> {
        options.iter_mut().for_each(|(key, _)| key.make_ascii_lowercase());
        // A key that was read from a file often ends in a newline. Only a key file has more.
        for (key, value) in &mut options {
            *value = value.trim().into();
            if value.contains(char::is_control) && !key.ends_with("service_account_key") {
                return Err(Fault::invalid(format!("the option {key} has a control character")));
            }
        }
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
}
