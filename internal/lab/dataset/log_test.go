package dataset_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"cadmas/internal/lab/dataset"
)

func TestEveryFormOfALogGivesTheSameRuns(t *testing.T) {
	const want = "02-01 09:00 Fix a 0 0; 02-13 14:30 Fix a 1 0.5; "
	for name, file := range map[string]string{
		"long":            "timestamp,text,agent,model,score,cost\n2024-02-13T15:30:00+01:00,Fix,a,big,1,0.5\n2024-02-01 09:00:00.000 UTC,Fix,a,big,0,",
		"wide":            "ts,text,a,cost.a\n1707834600,Fix,1,0.5\n1706778000000,Fix,0,",
		"day first":       "Date;Time;Text;Agent;Success;Cost\n13/02/2024;14:30;Fix;a;yes;0,5\n01/02/2024;09:00;Fix;a;no;",
		"month first":     "date,text,agent,score,cost\n2/13/24 2:30 PM,Fix,a,1,0.5\n2/1/24 9:00 am,Fix,a,0,",
		"month names":     "date,text,agent,score,cost\n13 Feb 2024 14:30,Fix,a,1,0.5\n\"February 1, 2024 9:00 AM\",Fix,a,0,",
		"recorded tasks":  `{"text":"Fix","outcomes":{"a":1},"costs":{"a":0.5},"occurred_at":"2024-02-13T14:30:00Z"}` + "\n" + `{"text":"Fix","outcomes":{"a":0},"occurred_at":"2024-02-01T09:00:00Z"}`,
		"posted outcomes": `[{"task":{"text":"Fix"},"agent":"a","success":true,"cost":0.5,"tokens":1,"time":1707834600},{"task":{"text":"Fix"},"agent":"a","success":false,"time":1706778000}]`,
	} {
		t.Run(name, func(t *testing.T) {
			log, err := dataset.ReadLog(saved(t, file))
			got := ""
			for _, r := range log.Runs {
				got += fmt.Sprintf("%s %s %s %v %v; ", r.Time.Format("01-02 15:04"), r.Task.Text, r.Agent, r.Task.Outcomes[r.Agent], r.Task.Costs[r.Agent])
			}
			if err != nil || got != want {
				t.Errorf("got %q, %v", got, err)
			}
		})
	}
}

func TestEveryWayToWriteATimeIsRead(t *testing.T) {
	want := time.Date(2024, 9, 13, 14, 30, 0, 0, time.UTC)
	for cell, zoneless := range map[string]bool{
		"2024-09-13T14:30:00.000Z": false, "2024-09-13 14:30:00+00:00": false, "2024-09-13 16:30:00+02": false, "2024-09-13 20:00 +05:30": false,
		"2024/09/13 09:30:00 -0500": false, "Fri, 13 Sep 2024 14:30:00 GMT": false, "1726237800.0": false, "1726237800000000": false,
		"2024.09.13 14:30": true, "13.09.2024 14:30": true, "13.9.24, 14:30": true, "13-09-2024 14:30:00": true, "9/13/2024, 2:30:00\u202fPM": true,
		"13-Sep-2024 14:30:00": true, "13. Sep 2024 14:30": true, "Sept. 13, 2024 2:30 pm": true, "13 September 2024 14:30": true,
	} {
		log, err := dataset.ReadLog(saved(t, "timestamp;text;agent;score\n"+cell+";x;a;1"))
		if err != nil || !log.Runs[0].Time.Equal(want) || log.Zoneless != zoneless {
			t.Errorf("%q: got %+v, %v", cell, log, err)
		}
	}
}

func TestAnEmptyTimeDoesNotStopALog(t *testing.T) {
	for name, c := range map[string]struct{ file, days string }{
		"another column is full": {"created_at,resolved_at,text,resolver\n2024-01-01,2024-01-20,x,a\n2024-01-02,,y,b\n2024-01-03,2024-01-04,z,b", "x1 y2 z3 "},
		"no other column":        {"resolved_at,time,text,resolver\nn/a,12,x,a\n2024-01-05,7,y,b\n2024-01-04,3,z,b\n,9,w,a", "z4 w4 x5 y5 "},
		"null in JSON":           {`{"resolved_at":null,"created_at":"2024-01-07","text":"x","resolver":"a"}{"created_at":"2024-01-06","text":"y","resolver":"b"}`, "y6 x7 "},
	} {
		log, err := dataset.ReadLog(saved(t, c.file))
		got := ""
		for _, m := range log.Messages {
			got += fmt.Sprint(m.Text, m.Time.Day(), " ")
		}
		if err != nil || got != c.days {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestANameInTwoUnicodeFormsIsOneAgent(t *testing.T) {
	for composed, decomposed := range map[string]string{"caf\u00e9": "cafe\u0301", "\ud55c": "\u1112\u1161\u11ab", "\u30ac": "\u30ab\u3099"} {
		names := strings.NewReplacer("ONE", composed, "TWO", decomposed)
		log, err := dataset.ReadLog(saved(t, names.Replace("text,resolver,proposed\nx,TWO,ONE\ny,ONE,TWO\nz,a,a")))
		if got := dataset.Specialists(log.Messages)[""]; err != nil || !reflect.DeepEqual(got, []string{"a", composed}) {
			t.Errorf("got %+q, %v", got, err)
		}
		for _, file := range []string{"text,agent,score\nx,TWO,1\ny,ONE,0", `{"outcomes":{"TWO":1}}{"outcomes":{"ONE":0}}`, "text,TWO,cost.ONE\nx,1,2"} {
			tasks, err := dataset.Parse([]byte(names.Replace(file)))
			if got := dataset.Agents(tasks); err != nil || !reflect.DeepEqual(got, []string{composed}) {
				t.Errorf("%q: got %+q, %v", file, got, err)
			}
		}
	}
}

func TestEveryFormOfATriageLogGivesTheSameMessages(t *testing.T) {
	want := []dataset.Message{
		{Text: "sum", Resolver: "maths", Proposals: map[string]string{"triage": "cards"}},
		{Text: "Hello"},
		{Text: "Lost, I think", Resolver: "cards", From: "desk"},
	}
	for name, file := range map[string]string{
		"JSON Lines": `{"text":"sum","resolver":"maths","proposals":{"triage":"cards"}}{"text":"Hello","resolver":null}{"text":"Lost, I think","resolver":"cards","from":"desk"}`,
		"a sheet":    "Message,Resolved by,Proposed,From\nsum,maths,cards,\nHello,n/a,,\n\"Lost, I think\", cards ,,desk\nTotal,2,,",
	} {
		t.Run(name, func(t *testing.T) {
			path := saved(t, file)
			log, err := dataset.ReadLog(path)
			for i := range log.Messages {
				log.Messages[i].Line, log.Messages[i].Time = 0, time.Time{}
			}
			if err != nil || !dataset.IsTriageLog(path) || !reflect.DeepEqual(log.Messages, want) {
				t.Errorf("got %+v, %v", log.Messages, err)
			}
		})
	}
	if dataset.IsTriageLog(saved(t, "text,planner,resolver\nx,1,0\ny,1,1\nTotal,2,3")) {
		t.Error("an agent called resolver made a sheet of scores a triage log")
	}
}

func TestTheSendersOfTicketsAreNoTriageAgents(t *testing.T) {
	log, err := dataset.ReadLog(saved(t, "from,text,resolver\nuser-1,x,a\nuser-2,y,b"))
	if got := dataset.Specialists(log.Messages); err != nil || len(got[""]) != 2 || !strings.Contains(strings.Join(log.Notes, ""), `"from"`) {
		t.Errorf("got %v with the notes %q, %v", got, log.Notes, err)
	}
}

func TestAnErrorInALogNamesTheCause(t *testing.T) {
	for name, c := range map[string]struct{ file, want string }{
		"an ambiguous date":             {"date,text,agent,score\n01/02/2024,x,a,1", `line 2: column "date": "01/02/2024" could have the day or the month first`},
		"a duration":                    {"time,text,agent,score\n12.5,x,a,1", "name it metadata.time"},
		"a zone by its name":            {"time,text,agent,score\n2024-01-01 10:00:00 CST,x,a,1", "is not a time"},
		"a number like a year":          {"time,text,agent,score\n2024,x,a,1", "is not a time"},
		"both orders":                   {"date,text,agent,score\n13/02/2024,x,a,1\n02/13/2024,x,a,1", "line 3"},
		"an ambiguous date with dashes": {"date,text,agent,score\n01-02-2024,x,a,1", "could have the day or the month first"},
		"a day that is not":             {"time,text,agent,score\n2024-02-30,x,a,1", "is not a time"},
		"agents but no score":           {"text,agent\nx,a", "name the agents' column resolver"},
		"one resolver":                  {"text,resolver\nx,a", "fewer than two"},
		"two spellings":                 {"text,resolver\nx,Cards\ny,cards", `"Cards" and "cards"`},
		"no requests":                   {"id,resolver\n1,a", "name it text"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := dataset.ReadLog(saved(t, c.file)); err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want %q", err, c.want)
			}
		})
	}
}
