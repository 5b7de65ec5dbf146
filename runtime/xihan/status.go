package xihan

import "net/http"

// adminHandler is what the admin port serves.
func (a *App) adminHandler() http.Handler { return a.admin }
