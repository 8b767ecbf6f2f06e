module github.com/pgsnow/pgsnow/pgsnowgorm

go 1.26.0

// Only this checkout follows the replacement. Users get the version that is required
// below, so that must be a real commit or tag of the root module.
replace github.com/pgsnow/pgsnow => ../

require (
	github.com/jackc/pgx/v5 v5.12.0
	github.com/pgsnow/pgsnow v0.0.0-20261231050611-caecf42370da
	gorm.io/driver/postgres v1.5.11
	gorm.io/gorm v1.25.12
)

require (
	github.com/jackc/pgerrcode v0.0.0-20240316143900-6e2875d9b438 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.3 // indirect
	github.com/jinzhu/inflection v1.0.0 // indirect
	github.com/jinzhu/now v1.1.5 // indirect
	github.com/mfridman/interpolate v0.0.2 // indirect
	github.com/pressly/goose/v3 v3.25.0 // indirect
	github.com/sethvargo/go-retry v0.3.0 // indirect
	github.com/xi2/xz v0.0.0-20171230120015-48954b6210f8 // indirect
	go.uber.org/multierr v1.11.0 // indirect
	golang.org/x/sync v0.22.0 // indirect
	golang.org/x/sys v0.47.0 // indirect
	golang.org/x/text v0.41.0 // indirect
)
