package driver_test

import (
	"encoding/json"
	"fmt"
	"net/http"

	"github.com/samber/lo"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/dovetail/dovetail/consolidation/execute"
	"github.com/dovetail/dovetail/consolidation/kube/driver"
	"github.com/dovetail/dovetail/internal/faulttest"
)

// running lists the stored commands as "id phase".
func (c *cluster) running() []string {
	record, _ := c.look(c.alone())
	return lo.Map(record.Running(), func(s execute.Status, _ int) string { return s.Command.ID + " " + string(s.Phase) })
}

// firstRelease is a record as that release wrote it.
func firstRelease(id, phase string) []byte {
	return zip(fmt.Sprintf(`{"command":{"id":%q,"method":"single","reason":"Underutilized","nodes":["a"],`+
		`"targets":[{"node":"a","nodeClaim":"claim-a","uid":"1","nodePool":"general","price":0.1}],"replacements":null,`+
		`"moves":[{"pod":"shop/web","from":"a","to":"b"}],"movesPredicted":true,"savings":0.1},`+
		`"phase":%q,"since":"2026-06-01T12:00:00Z","grace":{"claim-a":60000000000}}`+"\n", id, phase))
}

func (c *cluster) TestAnotherProcessReadsWhatWasSaved() {
	for _, saved := range []execute.Record{replacing("created", "a"), replacing("updated", "a", "b")} {
		c.save(c.alone(), saved)
		loaded, _ := c.look(c.alone())
		c.JSONEq(string(lo.Must(json.Marshal(saved))), string(lo.Must(json.Marshal(loaded))))
	}
	c.Equal("updated Launching a,b \n", get[corev1.ConfigMap](c, configMaps+"dovetail-record").Data["running"])
}

func (c *cluster) TestOfTwoThatSaveAtOnceOneFails() {
	for _, refused := range []func(error) bool{apierrors.IsAlreadyExists, apierrors.IsConflict} { // both create it, then both update it
		late := c.alone()
		stale, _ := c.look(late)
		winner := "after-" + stale.Revision
		c.save(c.alone(), replacing(winner, "a"))

		record := replacing("loser", "a")
		record.Revision = stale.Revision
		err := late.Save(c.T().Context(), record)
		c.True(refused(err), "%v", err)
		c.Equal([]string{winner + " Launching"}, c.running())
	}
}

func (c *cluster) TestSaveDoesNotBringBackARecordThatWasDeleted() {
	d := c.alone()
	c.save(d, replacing("c1", "a"))
	record, _ := c.look(d)
	c.remove(configMaps + "dovetail-record")
	c.Error(d.Save(c.T().Context(), record))
	c.Empty(c.names(configMaps))
}

func (c *cluster) TestTheFirstReleasesRecordsAreTakenOver() {
	c.addRecord("dovetail-command-c1", firstRelease("c1", "Draining"))
	c.addRecord("dovetail-command-c2", firstRelease("c2", "Starting"))
	c.send(http.MethodPost, configMaps, fields{"metadata": fields{"name": "catalog"}}, nil)
	want := []string{"c1 Draining", "c2 Launching"}
	c.Equal(want, c.running())
	c.Len(c.names(configMaps), 3, "Observe only reads")

	d := c.alone()
	record, _ := c.look(d)
	c.Require().NoError(d.Save(c.T().Context(), record))
	c.Equal([]string{"catalog", "dovetail-record"}, c.names(configMaps))
	c.Equal(want, c.running())
}

func (c *cluster) TestAnOldRecordThatStaysDoesNotSetItsCommandBack() {
	c.addRecord("dovetail-command-c1", firstRelease("c1", "Confirming"))
	deleting := request(http.MethodDelete, configMaps+"dovetail-command-c1")
	draining := recordOf(`"commands": [{"phase": "Draining", "command": {"id": "c1"}}]`)
	c.save(c.driver(driver.Config{REST: refuse(c.as(c.released), http.StatusForbidden, deleting)}), draining)
	c.Len(c.names(configMaps), 2)
	c.Equal([]string{"c1 Draining"}, c.running())

	c.save(c.alone(), draining)
	c.Equal([]string{"dovetail-record"}, c.names(configMaps))
}

func (c *cluster) TestASaveThatFailsDeletesNoOldRecord() {
	c.addRecord("dovetail-command-c1", firstRelease("c1", "Draining"))
	d := c.driver(driver.Config{REST: refuse(c.as(c.released), http.StatusServiceUnavailable, request(http.MethodPost, configMaps))})
	record, _ := c.look(d)
	c.Error(d.Save(c.T().Context(), record))
	c.Equal([]string{"dovetail-command-c1"}, c.names(configMaps))
}

func (c *cluster) TestADamagedRecordsErrorSaysWhere() {
	flipped := zip(`{"version": 1}`)
	flipped[len(flipped)-8]++
	for problem, packed := range map[string][]byte{
		"is missing":                            nil,
		"gzip: invalid header":                  []byte(`{"version": 1}`),
		"gzip: invalid checksum":                flipped,
		"unexpected end of JSON input":          zip(`{"version": `),
		"version: 2 is unknown":                 zip(`{"version": 2}`),
		`commands[0].phase: "Lunch" is unknown`: zip(`{"version": 1, "commands": [{"phase": "Lunch", "command": {"id": "c1"}}]}`),
	} {
		c.addRecord("dovetail-record", packed)
		_, _, err := c.alone().Observe(c.T().Context())
		c.ErrorContains(err, "ConfigMap dovetail/dovetail-record: binaryData[record.json.gz]: "+problem)
		c.Equal([4]string{"", "ConfigMap", "dovetail/dovetail-record", "binaryData[record.json.gz]"}, faulttest.Place(c.T(), err))
		c.remove(configMaps + "dovetail-record")
	}
}
