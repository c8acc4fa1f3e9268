use reqwest::StatusCode;
use serde::{Deserialize, Serialize};

/// The counter's idea of the library's rule.
const MAX_BALANCE: i64 = 50;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct LoanRequest {
    user_id: u32,
    books: Vec<String>,
}

#[derive(Deserialize)]
struct Balance {
    owed: i64,
}

#[derive(Debug, Deserialize)]
pub struct Loan {
    pub id: u64,
}

pub struct LibraryClient {
    http: reqwest::Client,
    address: String,
}

#[selftest::external(provider = "library")]
impl LibraryClient {
    pub fn at(address: String) -> LibraryClient {
        LibraryClient {
            http: reqwest::Client::new(),
            address,
        }
    }

    #[selftest::external(operation = "GET /users/{user}/balance", response = Balance, read_only)]
    pub async fn get_balance(&self, user: u32) -> reqwest::Result<i64> {
        let url = format!("http://{}/users/{user}/balance", self.address);
        let balance: Balance = self.http.get(url).send().await?.json().await?;
        Ok(balance.owed)
    }

    #[selftest::external(operation = "POST /loans", request = LoanRequest)]
    pub async fn request_loan(
        &self,
        user: u32,
        books: Vec<String>,
    ) -> reqwest::Result<Option<Loan>> {
        let request = self.http.post(format!("http://{}/loans", self.address));
        let response = request
            .json(&LoanRequest {
                user_id: user,
                books,
            })
            .send()
            .await?;
        if response.status() == StatusCode::FORBIDDEN {
            return Ok(None);
        }
        response.error_for_status()?.json().await
    }
}

#[selftest::fixture]
pub fn client() -> LibraryClient {
    LibraryClient::at(std::env::var("LIBRARY").unwrap_or_default())
}

#[derive(Debug, PartialEq)]
pub enum CheckoutError {
    InsufficientFunds,
    Declined,
    Offline,
}

#[selftest::service]
pub async fn create_loan(
    library: &LibraryClient,
    user: u32,
    books: Vec<String>,
) -> Result<u64, CheckoutError> {
    let balance = library.get_balance(user).await;
    if balance.map_err(|_| CheckoutError::Offline)? > MAX_BALANCE {
        return Err(CheckoutError::InsufficientFunds);
    }
    match library.request_loan(user, books).await {
        Ok(Some(loan)) => Ok(loan.id),
        Ok(None) => Err(CheckoutError::Declined),
        Err(_) => Err(CheckoutError::Offline),
    }
}
