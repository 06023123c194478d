//! The ways in which a provider departs from the standard, and the settings that get past them.

use mcp_sansio_oauth::{ClientAuth, OAuthConfig};

use super::{Auth, Grant, Setup};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Departure {
    None,
    NamesAnotherIssuer,
    IsSilentOnPkce,
    RefusesResource,
    RefusesForcedConsent,
    WantsAudience,
    WantsClientInForm,
    /// It gives a refresh token only for `access_type=offline`.
    WantsAccessType,
    WantsScopeInRefresh,
    RefusesScopeInRefresh,
    RefusesScopeInRegistration,
    /// Errors in a 200 under its own names, scopes with commas, and numbers as strings.
    SpeaksItsOwnWay,
    /// Every path of the server's origin wants the user's key.
    IsBehindGateway,
    /// It answers each `POST` with a 303.
    SeesOther,
    /// It loses its registrations along with its grants.
    ForgetsClients,
}

impl Departure {
    pub(crate) const ALIAS: &str = "https://alias.test";

    const ALL: [Self; 16] = [
        Self::None,
        Self::None,
        Self::NamesAnotherIssuer,
        Self::IsSilentOnPkce,
        Self::RefusesResource,
        Self::RefusesForcedConsent,
        Self::WantsAudience,
        Self::WantsClientInForm,
        Self::WantsAccessType,
        Self::WantsScopeInRefresh,
        Self::RefusesScopeInRefresh,
        Self::RefusesScopeInRegistration,
        Self::SpeaksItsOwnWay,
        Self::IsBehindGateway,
        Self::SeesOther,
        Self::ForgetsClients,
    ];
}

impl Setup {
    /// It is chosen by the bits above the provider's habits.
    pub(crate) fn departure(&self) -> Departure {
        let Auth::Oauth(_, habits) = self.auth else { return Departure::None };
        Departure::ALL[usize::from(habits >> 4)]
    }

    /// In one run out of four, the user has made no setting.
    fn has_setting(&self) -> bool {
        self.noise >> 6 != 3
    }

    pub(crate) fn with_setting(&self, config: OAuthConfig) -> OAuthConfig {
        if self.departure() == Departure::None {
            return config;
        }
        let config = config.scopes(["openid", "offline_access"]);
        match self.departure() {
            _ if !self.has_setting() => config,
            Departure::NamesAnotherIssuer => config.accept_issuer(Departure::ALIAS),
            Departure::IsSilentOnPkce => config.assume_pkce(),
            Departure::RefusesResource => config.omit_resource(),
            Departure::RefusesForcedConsent => config.parameter("prompt", ""),
            Departure::WantsAudience => config.parameter("audience", "notes"),
            Departure::WantsClientInForm => config.client_auth(ClientAuth::Post),
            Departure::WantsAccessType => config.parameter("access_type", "offline"),
            _ => config,
        }
    }

    /// The method without which no call can work, if the user has not used it.
    pub(crate) fn missing_setting(&self) -> Option<&'static str> {
        let has_no_person =
            matches!(self.auth, Auth::Oauth(Grant::ClientCredentials | Grant::Enterprise, _));
        Some(match self.departure() {
            _ if self.has_setting() => return None,
            Departure::NamesAnotherIssuer => "OAuthConfig::accept_issuer",
            Departure::IsSilentOnPkce if !has_no_person => "OAuthConfig::assume_pkce",
            Departure::RefusesResource => "OAuthConfig::omit_resource",
            Departure::RefusesForcedConsent if !has_no_person => "OAuthConfig::parameter",
            Departure::WantsAudience => "OAuthConfig::parameter",
            Departure::WantsClientInForm => "OAuthConfig::client_auth",
            _ => return None,
        })
    }
}
