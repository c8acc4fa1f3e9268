//! Keys that a program prints, in the format of AWS's `credential_process`.

use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};

use chrono::{DateTime, TimeDelta, Utc};
use object_store::CredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};
use serde::Deserialize;

/// Keys are renewed this long before they expire, so that a request under way can finish.
const MARGIN: TimeDelta = TimeDelta::minutes(5);

#[derive(Debug)]
pub struct Process {
    profile: String,
    /// The program and its arguments.
    words: Vec<String>,
    help: &'static str,
    last: Mutex<Option<Keys>>,
}

#[derive(Clone, Debug)]
struct Keys {
    credential: Arc<AwsCredential>,
    expiry: Option<DateTime<Utc>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Printed {
    version: u32,
    access_key_id: String,
    secret_access_key: String,
    session_token: Option<String>,
    expiration: Option<String>,
}

impl Process {
    pub fn of_line(profile: &str, line: &str) -> AwsCredentialProvider {
        Process::provider(
            profile,
            &["sh", "-c", line],
            "mend its `credential_process`",
        )
    }

    /// AWS's own command assumes roles, and knows the sessions of single sign-on.
    pub fn of_aws(profile: &str) -> AwsCredentialProvider {
        let words = [
            "aws",
            "configure",
            "export-credentials",
            "--format",
            "process",
            "--profile",
            profile,
        ];
        Process::provider(
            profile,
            &words,
            "a role or a sign-on needs version 2 of the `aws` command, signed in",
        )
    }

    fn provider(profile: &str, words: &[&str], help: &'static str) -> AwsCredentialProvider {
        Arc::new(Process {
            profile: profile.to_owned(),
            words: words.iter().map(|word| (*word).to_owned()).collect(),
            help,
            last: Mutex::default(),
        })
    }

    /// An error never repeats what was printed, which may hold a key.
    fn run(&self) -> Result<Keys, String> {
        // It may ask for a one-time code.
        let output = Command::new(&self.words[0])
            .args(&self.words[1..])
            .stdin(Stdio::inherit())
            .stderr(Stdio::inherit())
            .output()
            .map_err(|error| format!("`{}` could not be run ({error})", self.words[0]))?;
        if !output.status.success() {
            return Err(format!("its program ended with {}", output.status));
        }
        let printed = serde_json::from_slice::<Printed>(&output.stdout).ok();
        let printed = printed
            .filter(|printed| printed.version == 1)
            .ok_or("its program printed no keys in version 1 of the format")?;
        let expiry = printed.expiration.map(|time| time.parse()).transpose();
        Ok(Keys {
            expiry: expiry.map_err(|_| "its program printed an `Expiration` that is no time")?,
            credential: Arc::new(AwsCredential {
                key_id: printed.access_key_id,
                secret_key: printed.secret_access_key,
                token: printed.session_token,
            }),
        })
    }
}

#[async_trait::async_trait]
impl CredentialProvider for Process {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let is_fresh = |keys: &Keys| {
            keys.expiry
                .is_none_or(|expiry| Utc::now() + MARGIN < expiry)
        };
        let keys = last.clone().filter(is_fresh).map_or_else(|| self.run(), Ok);
        let keys = keys.map_err(|cause| object_store::Error::Generic {
            store: "S3",
            source: format!(
                "the AWS profile `{}` gave no keys: {cause}; {}",
                self.profile, self.help
            )
            .into(),
        })?;
        Ok(last.insert(keys).credential.clone())
    }
}
