load ../common

@test "exp is within 1.19 ulp for every float from -90 to 90" {
	"$LAM_BUILD/tests/exp" all >&3
}
