# The project that the scripted model works on.
.SILENT:

# A passing test's line has 40 bytes.
passes = seq -f '--- PASS: TestCase%05g (0.00s, cached)' $(1)
failure = $(call passes,$(1)); echo 'sum_test.go:9: error: got 3, want 4'; $(call passes,$(1)); exit 1

fail20:
	$(call failure,250)
fail200:
	$(call failure,2500)
pass9:
	$(call passes,225)
pass200:
	$(call passes,5000)
where:
	pwd
escape:
	(echo out >"$$HOME/escaped") 2>/dev/null || echo refused

# These two go on for minutes, unless they are stopped.
hang:
	$(call passes,5000); echo 'waiting for the database'; sleep 240
serve:
	echo 'listening on 3000'; for i in $$(seq 2400); do [ -e stop ] && break; sleep 0.1; done
