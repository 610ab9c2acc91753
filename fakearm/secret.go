package fakearm

// SetClientSecret makes secret the only one that a client can log in with from now
// on, as an entry of [Options.Secrets] does. Tokens already issued stay valid.
func (s *Server) SetClientSecret(clientID, secret string) { s.authority.SetSecret(clientID, secret) }
