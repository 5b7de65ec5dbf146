environment:
  Role: worker
config:
  contents:
    jobs.json: # not shared, since the web Pods have no such job
      XiHan:
        Jobs:
          invoices:
            Schedule: 0 3 * * *
