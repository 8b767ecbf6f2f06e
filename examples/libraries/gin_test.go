package libraries

import (
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/binding"
	"github.com/go-playground/validator/v10"

	"github.com/pgsnow/pgsnow/snowflake"
)

func init() {
	gin.SetMode(gin.TestMode)
	validator.WithRequiredStructEnabled()(binding.Validator.Engine().(*validator.Validate))
}

// ginEcho answers with what gin binds to a T.
func ginEcho[T any]() http.Handler {
	router := gin.New()
	router.GET("/", func(c *gin.Context) {
		var in T
		if err := c.ShouldBind(&in); err != nil {
			c.String(http.StatusBadRequest, err.Error())
			return
		}
		c.JSON(http.StatusOK, in)
	})
	return router
}

func TestGinRequiresAKey(t *testing.T) {
	t.Parallel()
	type search[K either] struct {
		User K   `form:"user" binding:"required"`
		With []K `form:"with"`
	}
	good := keyOf[key](ann).String()
	for _, router := range []http.Handler{ginEcho[search[key]](), ginEcho[search[of]]()} {
		expect(t, router, "/?user="+good+"&with="+good, "", http.StatusOK, `"With":["`+good+`"]`)
		expect(t, router, "/", "", http.StatusBadRequest, "required")
		expect(t, router, "/?user=", "", http.StatusBadRequest, "")
	}
}

func TestGinWithPlainIDs(t *testing.T) {
	t.Parallel()
	router := ginEcho[struct {
		ID    snowflake.ID     `form:"id"`
		After snowflake.NullID `form:"after"`
	}]()
	expect(t, router, "/?id=7&after=8", "", http.StatusOK, `{"ID":"7","After":"8"}`)
	expect(t, router, "/?id=-5", "", http.StatusBadRequest, "negative")
	expect(t, router, "/?id=", "", http.StatusBadRequest, "empty")
	expect(t, router, "/?id=7&after=", "", http.StatusOK, `"After":null`)
}
