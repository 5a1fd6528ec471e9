//! Configures `object_store` from the options and the environment. Without credentials it would
//! ask the machine's metadata service, so access is then made anonymous.

use std::env;
use std::path::PathBuf;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as S3};
use object_store::azure::{AzureConfigKey as Azure, MicrosoftAzureBuilder};
use object_store::gcp::{GoogleCloudStorageBuilder, GoogleConfigKey as Gcs};

use crate::fault::{Fault, Result};
use crate::settings::Settings;

pub fn s3(settings: &Settings) -> Result<AmazonS3Builder> {
    let [mut of_environment, given] = settings.bucket_options(&["AWS_"])?;
    let is_given = |wanted| given.iter().any(|(key, _)| *key == wanted);
    // The environment's session token does not belong to the caller's keys, and `object_store`
    // would prefer the environment's S3 endpoint to the caller's general one.
    of_environment.retain(|(key, _)| match key {
        S3::Token => !is_given(S3::AccessKeyId),
        S3::S3Endpoint => !is_given(S3::Endpoint),
        _ => true,
    });
    let options = of_environment.into_iter().chain(given);
    let builder =
        options.fold(AmazonS3Builder::new(), |it, (key, value)| it.with_config(key, value));
    let has = |key| builder.get_config_value(&key).is_some_and(|value| !value.is_empty());
    let has_credentials = has(S3::AccessKeyId)
        || has(S3::SecretAccessKey)
        || has(S3::WebIdentityTokenFile) && has(S3::RoleArn)
        || has(S3::ContainerCredentialsRelativeUri)
        || has(S3::ContainerCredentialsFullUri) && has(S3::ContainerAuthorizationTokenFile);
    let is_anonymous = !has_credentials && !settings.instance_metadata;
    Ok(if is_anonymous { builder.with_skip_signature(true) } else { builder })
}

/// What to add to an error if the user may expect AWS's own files to be read, as its tools do.
pub fn unread_aws_files(settings: &Settings) -> Option<&'static str> {
    let is_set = |name| env::var_os(name).is_some_and(|value| !value.is_empty());
    let is_anonymous = s3(settings).ok()?.get_config_value(&S3::SkipSignature)? == "true";
    let has_files = ["AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"].into_iter().any(is_set)
        || env::home_dir().is_some_and(|home| home.join(".aws").is_dir());
    (is_set("AWS_PROFILE") || is_anonymous && has_files).then_some(
        "AWS_PROFILE and ~/.aws were not read: export the keys with \
         `aws configure export-credentials --format env`, and any endpoint as AWS_ENDPOINT_URL",
    )
}

pub fn gcs(settings: &Settings) -> Result<GoogleCloudStorageBuilder> {
    let options = settings.bucket_options(&["GOOGLE_"])?.into_iter().flatten();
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
    let has_credentials = keys.iter().any(|key| builder.get_config_value(key).is_some())
        || login.is_some_and(|it| it.join("gcloud/application_default_credentials.json").is_file());
    let is_anonymous = !has_credentials && !settings.instance_metadata;
    Ok(if is_anonymous { builder.with_skip_signature(true) } else { builder })
}

pub fn azure(settings: &Settings) -> Result<MicrosoftAzureBuilder> {
    let options = settings.bucket_options(&["AZURE_", "IDENTITY_ENDPOINT"])?.into_iter().flatten();
    let builder =
        options.fold(MicrosoftAzureBuilder::new(), |it, (key, value)| it.with_config(key, value));
    let has = |key| builder.get_config_value(&key).is_some_and(|value| value != "false");
    if !has(Azure::AccountName) && !has(Azure::UseEmulator) {
        return Err(Fault::invalid(
            "az:// needs the option account_name, or AZURE_STORAGE_ACCOUNT_NAME",
        ));
    }
    let has_credentials =
        [Azure::AccessKey, Azure::SasKey, Azure::Token, Azure::UseAzureCli, Azure::UseEmulator]
            .into_iter()
            .any(has)
            || has(Azure::ClientId)
                && has(Azure::AuthorityId)
                && (has(Azure::ClientSecret) || has(Azure::FederatedTokenFile));
    let is_anonymous = !has_credentials && !settings.instance_metadata;
    Ok(if is_anonymous { builder.with_skip_signature(true) } else { builder })
}
