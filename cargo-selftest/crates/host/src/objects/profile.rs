//! A profile in AWS's shared `config` and `credentials` files. The environment overrides what it says.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::{env, fs};

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use selftest_base::exit::{Error, Result};

use super::process::Process;

/// A setting that is nested under `s3 =` has a name such as `s3.endpoint_url`.
type Settings = BTreeMap<String, String>;

/// With one of these, the keys are those of a session that AWS's own command starts.
const SESSION_SETTINGS: [&str; 4] = ["role_arn", "sso_session", "sso_start_url", "login_session"];

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn read(chosen_by: &str, name: &str) -> Result<String> {
    let home = env::home_dir().unwrap_or_default();
    let path = variable(chosen_by).map_or(home.join(".aws").join(name), |path| {
        path.strip_prefix("~/")
            .map_or(PathBuf::from(&path), |rest| home.join(rest))
    });
    match path.exists() {
        true => fs::read_to_string(&path).map_err(Error::file("read", &path)),
        false => Ok(String::new()),
    }
}

/// The settings under each header that has these words. `None` if there is no such header.
fn section(file: &str, words: &[&str]) -> Option<Settings> {
    let (mut found, mut is_inside) = (None::<Settings>, false);
    // The setting without a value that the lines which are indented further belong to.
    let mut parent: Option<(String, usize)> = None;
    for line in file.trim_start_matches('\u{feff}').lines() {
        let (text, depth) = (line.trim(), line.len() - line.trim_start().len());
        if let Some((header, _)) = text.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            let own = header.split_whitespace().map(|word| word.trim_matches('"'));
            let wanted = words.iter().flat_map(|word| word.split_whitespace());
            (is_inside, parent) = (own.eq(wanted), None);
            found = found.or(is_inside.then(Settings::new));
        } else if let (Some(settings), Some((name, value))) = (&mut found, text.split_once('='))
            && is_inside
            && !text.starts_with(['#', ';'])
        {
            let comment = [" #", " ;", "\t#", "\t;"]
                .into_iter()
                .flat_map(|start| value.find(start))
                .min();
            let name = name.trim().to_lowercase();
            let value = value[..comment.unwrap_or(value.len())].trim();
            parent.take_if(|(_, outer)| depth <= *outer);
            match &parent {
                Some((outer, _)) => {
                    _ = settings.insert(format!("{outer}.{name}"), value.to_owned())
                }
                None if value.is_empty() => parent = Some((name, depth)),
                None => _ = settings.insert(name, value.to_owned()),
            }
        }
    }
    found
}

/// `None` if neither file has the profile.
fn settings(name: &str, config: &str, credentials: &str) -> Option<Settings> {
    let bare = section(config, &[name]).filter(|_| name == "default");
    let parts = [
        bare,
        section(config, &["profile", name]),
        section(credentials, &[name]),
    ];
    let mut all = parts
        .into_iter()
        .flatten()
        .reduce(|earlier, later| earlier.into_iter().chain(later).collect())?;
    let services = all
        .get("services")
        .and_then(|name| section(config, &["services", name]));
    all.extend(services.into_iter().flatten());
    Some(all)
}

/// A client of the environment's settings, and of the profile's where that has none.
pub fn builder() -> Result<AmazonS3Builder> {
    let chosen = variable("AWS_PROFILE").or(variable("AWS_DEFAULT_PROFILE"));
    let name = chosen.as_deref().unwrap_or("default");
    let config = read("AWS_CONFIG_FILE", "config")?;
    let credentials = read("AWS_SHARED_CREDENTIALS_FILE", "credentials")?;
    let profile = match settings(name, &config, &credentials) {
        None if name != "default" => {
            return Err(Error::new(
                format!(
                    "the AWS profile `{name}` is in neither the `config` nor the `credentials` file"
                ),
                "correct `AWS_PROFILE`, or say where the files are with `AWS_CONFIG_FILE` and `AWS_SHARED_CREDENTIALS_FILE`",
            ));
        }
        found => found.unwrap_or_default(),
    };
    let setting = |name: &str| profile.get(name).cloned();
    let mut builder = AmazonS3Builder::from_env();
    let region = variable("AWS_REGION").or(variable("AWS_DEFAULT_REGION"));
    let mut values = vec![(Key::Region, region.or(setting("region")))];
    if builder.get_config_value(&Key::Endpoint).is_none() {
        values.push((
            Key::Endpoint,
            setting("s3.endpoint_url").or(setting("endpoint_url")),
        ));
    }
    let has_identity = variable("AWS_ACCESS_KEY_ID").is_some()
        || (chosen.is_none() && variable("AWS_WEB_IDENTITY_TOKEN_FILE").is_some());
    if !has_identity {
        if SESSION_SETTINGS
            .iter()
            .any(|name| profile.contains_key(*name))
        {
            builder = builder.with_credentials(Process::of_aws(name));
        } else if profile.contains_key("aws_access_key_id") {
            values.extend([
                (Key::AccessKeyId, setting("aws_access_key_id")),
                (Key::SecretAccessKey, setting("aws_secret_access_key")),
                (Key::Token, setting("aws_session_token")),
            ]);
        } else if let Some(line) = setting("credential_process") {
            builder = builder.with_credentials(Process::of_line(name, &line));
        }
    }
    let values = values
        .into_iter()
        .filter_map(|(key, value)| Some((key, value?)));
    Ok(values.fold(builder, |builder, (key, value)| {
        builder.with_config(key, value)
    }))
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::settings;

    #[test]
    fn a_profile_has_its_settings_from_both_files_and_none_of_another() {
        let config = "[default]\nregion = one\noutput = json\n[work]\nregion = wrong\n\
            [ profile  work ] # mine\nRegion=two ; why\n# region = old\nkey = config\nservices = local\n\
            [services local]\nsqs =\n  endpoint_url = queue\ns3 =\n  endpoint_url = http://s3#x\n";
        let credentials = "[profile work]\nkey = wrong\n[work]\nkey = a=b\r\n";
        let shown = |name| {
            let all = settings(name, config, credentials)?;
            Some(
                all.iter()
                    .map(|(name, value)| format!("{name}:{value}"))
                    .join(" "),
            )
        };
        assert_eq!(shown("default").unwrap(), "output:json region:one");
        assert_eq!(
            shown("work").unwrap(),
            "key:a=b region:two s3.endpoint_url:http://s3#x services:local sqs.endpoint_url:queue"
        );
        assert_eq!(shown("local"), None);
    }
}
