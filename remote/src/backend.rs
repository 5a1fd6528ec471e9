//! Sets up `object_store` for a location, with credentials from the options and the environment.

use std::env;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3};
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Gcs};
use object_store::http::HttpBuilder;
use object_store::list::PaginatedListStore;
use object_store::{BackoffConfig, ObjectStore, RetryConfig};

use crate::fault::Fault;
use crate::hub::Hub;
use crate::location::{Location, Scheme};
use crate::settings::Settings;
use crate::transport::Transport;

pub struct Backend {
    pub objects: Arc<dyn ObjectStore>,
    pub lists: Lists,
}

pub enum Lists {
    Bucket(Arc<dyn PaginatedListStore>),
    Hub(Hub),
    No,
}

impl Backend {
    /// S3 may have told the bucket's `region`.
    pub fn new(
        location: &Location,
        settings: &Settings,
        region: Option<&str>,
    ) -> Result<Self, Fault> {
        let (name, signed) = (location.container(), || Transport::new(settings, false, None));
        match location.scheme {
            Scheme::S3 => {
                let builder = s3(settings)?.with_bucket_name(name).with_http_connector(signed()?);
                let builder = region.into_iter().fold(builder, AmazonS3Builder::with_region);
                Self::of_bucket(builder.with_retry(retry(settings)).build())
            }
            Scheme::Gcs => {
                let builder = gcs(settings)?.with_bucket_name(name).with_http_connector(signed()?);
                Self::of_bucket(builder.with_retry(retry(settings)).build())
            }
            Scheme::Azure => {
                let builder =
                    azure(settings)?.with_container_name(name).with_http_connector(signed()?);
                Self::of_bucket(builder.with_retry(retry(settings)).build())
            }
            Scheme::Hub => {
                let hub = Hub::new(name, settings)?;
                Self::of_http(&hub.files(), hub.transport.clone(), settings, Lists::Hub(hub))
            }
            Scheme::Http => {
                let [token] = settings.only([("token", None)])?;
                let url = location.presigned.as_ref().unwrap_or(&location.origin);
                Self::of_http(
                    url,
                    Transport::new(settings, true, token.as_deref())?,
                    settings,
                    Lists::No,
                )
            }
        }
    }

    fn of_bucket(
        built: object_store::Result<impl ObjectStore + PaginatedListStore>,
    ) -> Result<Self, Fault> {
        // The crate's words could quote a key.
        let why = "the store's options, credentials or key file are not complete or not valid";
        let store = Arc::new(built.map_err(|_| Fault::invalid(why))?);
        Ok(Self { objects: store.clone(), lists: Lists::Bucket(store) })
    }

    fn of_http(
        url: &str,
        transport: Transport,
        settings: &Settings,
        lists: Lists,
    ) -> Result<Self, Fault> {
        let builder = HttpBuilder::new().with_url(url).with_http_connector(transport);
        let store = builder.with_retry(retry(settings)).build();
        Ok(Self { objects: Arc::new(store.map_err(|_| Fault::invalid("bad URL"))?), lists })
    }
}

fn retry(settings: &Settings) -> RetryConfig {
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..Default::default() };
    RetryConfig { backoff, max_retries: settings.retries, retry_timeout: 2 * settings.timeout }
}

fn s3(settings: &Settings) -> Result<AmazonS3Builder, Fault> {
    let [mut ambient, given] = settings.keyed(&["AWS_"])?;
    let is_given = |wanted| given.iter().any(|(key, _)| *key == wanted);
    // Keys that are given have no use for another session's token. Of two endpoints, the crate
    // prefers the one for S3.
    ambient.retain(|(key, _)| match key {
        S3::Token => !is_given(S3::AccessKeyId),
        S3::S3Endpoint => !is_given(S3::Endpoint),
        _ => true,
    });
    let options = ambient.into_iter().chain(given);
    let builder =
        options.fold(AmazonS3Builder::new(), |it, (key, value)| it.with_config(key, value));
    let has = |key| builder.get_config_value(&key).is_some_and(|value| !value.is_empty());
    let is_known = has(S3::AccessKeyId)
        || has(S3::SecretAccessKey)
        || has(S3::WebIdentityTokenFile) && has(S3::RoleArn)
        || has(S3::ContainerCredentialsRelativeUri)
        || has(S3::ContainerCredentialsFullUri) && has(S3::ContainerAuthorizationTokenFile);
    Ok(if is_known || settings.instance_metadata {
        builder
    } else {
        builder.with_skip_signature(true)
    })
}

fn gcs(settings: &Settings) -> Result<GoogleCloudStorageBuilder, Fault> {
    let options = settings.keyed(&["GOOGLE_"])?.into_iter().flatten();
    let builder = options
        .fold(GoogleCloudStorageBuilder::new(), |it, (key, value)| it.with_config(key, value));
    let home = if cfg!(windows) { ("APPDATA", "") } else { ("HOME", ".config") };
    let login = env::var_os(home.0).map(|it| PathBuf::from(it).join(home.1));
    let keys = [
        Gcs::ServiceAccount,
        Gcs::ServiceAccountKey,
        Gcs::ApplicationCredentials,
        Gcs::BearerToken,
    ];
    let is_known = keys.iter().any(|key| builder.get_config_value(key).is_some())
        || login.is_some_and(|it| it.join("gcloud/application_default_credentials.json").is_file());
    Ok(if is_known || settings.instance_metadata {
        builder
    } else {
        builder.with_skip_signature(true)
    })
}

fn azure(settings: &Settings) -> Result<MicrosoftAzureBuilder, Fault> {
    let options = settings.keyed(&["AZURE_", "IDENTITY_ENDPOINT"])?.into_iter().flatten();
    let builder =
        options.fold(MicrosoftAzureBuilder::new(), |it, (key, value)| it.with_config(key, value));
    let has = |key| builder.get_config_value(&key).is_some_and(|value| value != "false");
    if !has(Azure::AccountName) && !has(Azure::UseEmulator) {
        return Err(Fault::invalid(
            "az:// needs the option account_name, or AZURE_STORAGE_ACCOUNT_NAME",
        ));
    }
    let is_known =
        [Azure::AccessKey, Azure::SasKey, Azure::Token, Azure::UseAzureCli, Azure::UseEmulator]
            .into_iter()
            .any(has)
            || has(Azure::ClientId)
                && has(Azure::AuthorityId)
                && (has(Azure::ClientSecret) || has(Azure::FederatedTokenFile));
    Ok(if is_known || settings.instance_metadata {
        builder
    } else {
        builder.with_skip_signature(true)
    })
}
