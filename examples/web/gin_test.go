package web

import (
	"net/http"
	"testing"

	"github.com/gin-gonic/gin"
	"github.com/gin-gonic/gin/binding"
	"github.com/go-playground/validator/v10"

	"github.com/pgsnow/pgsnow/examples/entity"
	"github.com/pgsnow/pgsnow/snowflake"
)

func init() {
	gin.SetMode(gin.TestMode)
	validator.WithRequiredStructEnabled()(binding.Validator.Engine().(*validator.Validate))
}

// echo answers with what gin binds to a T.
func echo[T any](c *gin.Context) {
	var in T
	if err := c.ShouldBind(&in); err != nil {
		c.String(http.StatusBadRequest, err.Error())
		return
	}
	c.JSON(http.StatusOK, in)
}

func TestGin(t *testing.T) {
	users, router := setup(t), gin.New()
	router.GET("/users/:id", func(c *gin.Context) {
		var in struct {
			ID entity.UserID `uri:"id" binding:"required"`
		}
		if err := c.ShouldBindUri(&in); err != nil {
			c.String(http.StatusBadRequest, err.Error())
		} else if user, err := users.get(c, in.ID); err != nil {
			c.String(http.StatusNotFound, err.Error())
		} else {
			c.JSON(http.StatusOK, user)
		}
	})
	router.Any("/search", echo[struct {
		User    entity.UserID   `form:"user" json:"user" binding:"required"`
		Manager *entity.UserID  `form:"manager" json:"manager"`
		With    []entity.UserID `form:"with" json:"with"`
	}])

	ann, plain := users.ann.ID.String(), users.ann.ID.ID.String()
	expect(t, router, "/users/"+users.bob.ID.String(), "", http.StatusOK, member("manager", users.ann.ID))
	expect(t, router, "/users/"+invoiceKey, "", http.StatusBadRequest, "want usr_")
	expect(t, router, "/search?user="+ann+"&with="+ann, "", http.StatusOK, `"manager":null,"with":["`+ann+`"]`)
	expect(t, router, "/search?user="+plain, "", http.StatusBadRequest, "want usr_")
	expect(t, router, "/search?user=", "", http.StatusBadRequest, "empty")
	expect(t, router, "/search?user="+ann+"&manager=", "", http.StatusBadRequest, "empty") // gin has no way to leave a pointer nil
	expect(t, router, "/search", `{"manager":null}`, http.StatusBadRequest, "required")

	// Where a key's parameter is absent, gin looks for parameters named after the key's own fields.
	expect(t, router, "/search?ID="+plain, "", http.StatusBadRequest, "required")
	expect(t, router, "/search?user="+ann+"&ID="+plain, "", http.StatusOK, `"manager":null`)
}

func TestGinWithPlainIDs(t *testing.T) {
	router := gin.New()
	router.GET("/", echo[struct {
		ID    snowflake.ID     `form:"id"`
		After snowflake.NullID `form:"after"`
	}])
	expect(t, router, "/?id=7&after=8", "", http.StatusOK, `{"ID":"7","After":"8"}`)
	expect(t, router, "/?id=-5", "", http.StatusBadRequest, "negative")
	expect(t, router, "/?id=", "", http.StatusBadRequest, "empty")
	expect(t, router, "/?id=7&after=", "", http.StatusOK, `"After":null`)
}
